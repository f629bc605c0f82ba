package function

func builtinScalars() []Scalar { return nil }
