package function

func builtinScalars() []Scalar { return nil }

func builtinAggregates() []Aggregate { return nil }
