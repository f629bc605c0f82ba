package settings

import "strings"

// tuningFamilies start the keys that tune a JVM, a cluster or a plan of Spark's or Hive's, and change no result. A key
// that Keel follows or fixes is found before these are tried.
const tuningFamilies = `
	hive. mapred. mapreduce. tez. yarn. io.compression. io.seqfile. io.sort.

	spark.app. spark.broadcast. spark.cleaner. spark.cores. spark.driver. spark.dynamicallocation. spark.eventlog.
	spark.excludeonfailure. spark.blacklist. spark.executor. spark.executorenv. spark.hadoop.mapred spark.io. spark.kryo
	spark.kubernetes. spark.locality. spark.master spark.memory. spark.network. spark.port. spark.python. spark.rdd.
	spark.reducer. spark.rpc. spark.scheduler. spark.serializer spark.shuffle. spark.speculation spark.stage.
	spark.storage. spark.submit. spark.task. spark.ui. spark.yarn.`

// sqlTuningFamilies is the same, after sqlPrefix.
const sqlTuningFamilies = `
	adaptive. analyzer. artifact. broadcast bucketing. cache. cartesian cbo. classic. cli. codegen. columnvector. connect.
	constraintpropagation. crossjoin. csv. cte datasource. dataframe debug defaultcache defaultsize error. event.
	exchange. execution. files. filesource hive. inmemory join. leafnode limit. max metadatacache objecthash optimize
	pipelines. plan pyspark. python redaction. repl. requireall session.local sessionwindow. shuffle sort sources.
	statistics. streaming. subexpression subquery. thriftserver. ui. unionoutput variant. view. windowexec.

	avro.deflate. avro.filterpushdown. avro.xz. avro.zstandard. json.filterpushdown. json.useunsaferow
	orc.aggregatepushdown orc.columnar orc.enable orc.filterpushdown orc.impl parquet.aggregatepushdown parquet.columnar
	parquet.enable parquet.filterpushdown parquet.output.committer. parquet.pushdown. parquet.recordlevel
	parquet.respectsummary parser.eager parser.manage parser.parserdfa

	allownamedfunctionarguments catalogimplementation datetime.java8api. operatorpipesyntaxenabled scripting.
	timetype.enabled addpartitioninbatch. alwaysinline pivotmaxvalues selfjoinauto prioritizeordinal`

// OnlyTunes reports whether a key that Keel lacks is known to change no result.
func OnlyTunes(key string) bool {
	key, families := strings.ToLower(strings.TrimSpace(key)), tuningFamilies
	if name, ok := strings.CutPrefix(key, sqlPrefix); ok {
		key, families = name, sqlTuningFamilies
	}
	for family := range strings.FieldsSeq(families) {
		if strings.HasPrefix(key, family) {
			return true
		}
	}
	return false
}
