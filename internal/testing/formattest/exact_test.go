package formattest

import "testing"

func TestHintedColumnsAreSpelledAsInferredOnes(t *testing.T) {
	money, day := options{"schemaHints": "m decimal(6,2)"}, options{"schemaHints": "d date"}
	checkReadings(t, "csv", []reading{
		{name: "shown by another column", content: "m;x\n3.000;0,5\n", options: money, want: "SELECT 3000.00 m, 0.5D x"},
		{name: "beside a padded number", content: "m;x\n3.000;0,5\n007;0,5\n", options: money,
			want: "SELECT * FROM VALUES (3000.00, 0.5D), (7.00, 0.5D) t(m, x)"},
		{name: "marks in doubt", content: "k;m\na;3.000\nb;40\n", options: money,
			fails: []string{"`m`", "line 2", "option decimal"}},
		{name: "plain", content: "k,m\na,3.000\n", options: money, want: "SELECT 'a' k, CAST(3 AS decimal(6,2)) m"},
		{name: "order shown", content: "d\n03.04.2024\n03.14.2024\n", options: day,
			want: "SELECT * FROM VALUES DATE'2024-03-04', DATE'2024-03-14' t(d)"},
		{name: "order in doubt", content: "d\n03/04/2024\n", options: day, fails: []string{"`d`", "dateOrder"}},
	})
}

func TestExactValues(t *testing.T) {
	exact := func(t string) options { return options{"schema": "v " + t, "exactValues": "true"} }
	changed := []string{"`v`", "exactValues"}
	checkReadings(t, "csv", []reading{
		{name: "rounded", content: "v\n1.255\n", options: exact("decimal(3,2)"), fails: changed},
		{name: "no number", content: "v\nx\n", options: exact("decimal(3,2)"), fails: []string{"PERMISSIVE"}},
		{name: "too large", content: "v\n1e40\n", options: exact("float"), fails: changed},
		{name: "too small", content: "v\n1e-400\n", options: exact("double"), fails: changed},
		{name: "too small for its digits", content: "v\n1.23e-45\n", options: exact("float"), fails: changed},
		{name: "extremes", content: "v\n0.0\n0e9\n-Infinity\nNaN\n4.9E-324\n", options: exact("double"),
			want: "SELECT * FROM VALUES 0D, 0D, double('-Inf'), double('NaN'), 4.9E-324D t(v)"},
		{name: "an offset", content: "v\n2024-01-02T03:04:05+02:00\n", options: exact("timestamp_ntz"), fails: changed},
		{name: "UTC", content: "v\n2024-01-02T03:04:05Z\n", options: exact("timestamp_ntz"), fails: changed},
		{name: "no zone", content: "v\n2024-01-02 3:04 PM\n", options: exact("timestamp_ntz"),
			want: "SELECT TIMESTAMP_NTZ'2024-01-02 15:04:00' v"},
		{name: "a field too many", content: "v\n\"{\"\"a\"\":1,\"\"b\"\":2}\"\n", options: exact("struct<a:int>"),
			fails: changed},
		{name: "a field too few", content: "v\n\"[{\"\"a\"\":1}]\"\n", options: exact("array<struct<a:int,b:int>>"),
			fails: changed},
		{name: "a null field", content: "v\n\"{\"\"a\"\":1,\"\"b\"\":null}\"\n", options: exact("struct<a:int,b:int>"),
			want: "SELECT named_struct('a', 1, 'b', int(NULL)) v"},
	})
}

func TestAMapHasNoKeyTwice(t *testing.T) {
	const twice = `{"m":{"01":"x","1":"y"}}`
	checkReadings(t, "json", []reading{
		{name: "one number", content: twice, options: options{"schema": "m map<int,string>"},
			fails: []string{"`m`", `"1" twice`}},
		{name: "two texts", content: twice, options: options{"schema": "m map<string,string>"},
			want: "SELECT map('01', 'x', '1', 'y') m"},
		{name: "one text", content: `{"m":[{"a":1,"b":2,"a":3}]}`, options: options{"schema": "m array<map<string,int>>"},
			fails: []string{`"a" twice`}},
		{name: "permissive", content: twice, options: options{"schema": "m map<int,string>", "mode": "permissive"},
			want: "SELECT CAST(NULL AS map<int,string>) m"},
	})
}
