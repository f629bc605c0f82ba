package parser

import (
	"github.com/keel/keel/plan"
)

// Statement is one of this package's statement types. To add one, define it, give its first word a rule in
// [parser.statement], and run it in package session.
type Statement interface{ statement() }

// Query gives rows.
type Query struct{ Plan plan.Node }

// Explain shows how a query or an insert would run.
type Explain struct {
	Statement Statement
	// Mode is "", "EXTENDED" or "ANALYZE".
	Mode string
}

func (Query) statement()   {}
func (Explain) statement() {}

func (p *parser) statement() Statement {
	switch p.peek(0).key {
	case "SELECT", "VALUES", "TABLE", "(", "FROM", "WITH", "INSERT", "MERGE":
		return p.queryOrInsert()
	case "UPDATE":
		return p.update()
	case "DELETE":
		return p.delete()
	case "EXPLAIN":
		return p.explain()
	case "SET":
		return p.set()
	case "RESET":
		p.take()
		return Reset{Key: p.settingKey()}
	case "DECLARE":
		return p.declare()
	case "EXECUTE":
		return p.executeImmediate()
	case "USE":
		return p.use()
	case "CREATE":
		return p.create()
	case "DROP":
		return p.drop()
	case "ALTER":
		return p.alter()
	case "TRUNCATE":
		p.expect("TRUNCATE", "TABLE")
		return Truncate{Table: p.name(), Partition: p.optionalPartition()}
	case "MSCK", "REPAIR":
		return p.repair()
	case "ANALYZE":
		return p.analyze()
	case "LOAD":
		return p.loadData()
	case "COMMENT":
		return p.comment()
	case "APPLY":
		return p.applyChanges()
	case "CONVERT":
		return p.convert()
	case "RESTORE":
		return p.restore()
	case "OPTIMIZE":
		return p.optimize()
	case "VACUUM":
		return p.vacuum()
	case "SHOW":
		return p.show()
	case "DESC", "DESCRIBE":
		return p.describe()
	case "CACHE", "UNCACHE", "CLEAR", "REFRESH":
		return p.cache()
	}
	if p.atCompound() {
		return p.compound("", surroundings{})
	}
	p.refuseAny("REPLACE TABLE", "CALL", "ADD JAR", "ADD FILE",
		"ADD ARCHIVE", "LIST", "GRANT", "REVOKE", "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK", "LOCK", "UNLOCK",
		"EXPORT", "IMPORT", "REORG", "GENERATE")
	p.unexpected("a statement, such as SELECT")
	return nil
}

func (p *parser) explain() Statement {
	p.expect("EXPLAIN")
	var explain Explain
	switch p.acceptAny("EXTENDED", "COST", "FORMATTED", "ANALYZE") {
	case "EXTENDED", "COST":
		explain.Mode = "EXTENDED"
	case "ANALYZE":
		explain.Mode = "ANALYZE"
	}
	if p.atAny("CODEGEN", "EXPLAIN", "BEGIN") {
		p.refuse("EXPLAIN %s", p.peek(0).key)
	}
	explain.Statement = p.statement()
	return explain
}
