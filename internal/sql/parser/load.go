package parser

// LoadData puts files in a table, or in one of its partitions, as they are.
type LoadData struct {
	Path string
	// Local files are on this machine's disk, and are copied. Others are moved.
	Local, Overwrite bool
	Table            []string
	Partition        Partition
}

func (LoadData) statement() {}

func (p *parser) loadData() Statement {
	p.expect("LOAD", "DATA")
	load := LoadData{Local: p.accept("LOCAL")}
	p.expect("INPATH")
	load.Path, load.Overwrite = p.location(), p.accept("OVERWRITE")
	p.expect("INTO", "TABLE")
	load.Table, load.Partition = p.name(), p.optionalPartition()
	p.refuseAny("INPUTFORMAT")
	return load
}
