package function

func builtinScalars() []Scalar { return hashScalars() }
