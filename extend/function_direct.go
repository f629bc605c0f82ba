package extend

// directLoop returns a typed loop for a function that came as an any, or nil unless its type is a common one. Each type
// costs code in every program that calls [Scalar], so the list is short.
func directLoop(function any) loop {
	return firstLoop(function, returning[int64], returning[float64], returning[string], returning[bool], returning[int])
}

func firstLoop(function any, attempts ...func(any) loop) loop {
	for _, attempt := range attempts {
		if found := attempt(function); found != nil {
			return found
		}
	}
	return nil
}

func returning[R any](function any) loop {
	return firstLoop(function, taking[int64, R], taking[float64, R], taking[string, R], taking[int, R])
}

// taking finds the functions whose first parameter is an A.
func taking[A, R any](function any) loop {
	switch f := function.(type) {
	case func(A) R:
		return loop1(f)
	case func(A) (R, error):
		return tryLoop1(f)
	}
	return firstLoop(function, takingBoth[A, int64, R], takingBoth[A, float64, R], takingBoth[A, string, R],
		takingBoth[A, int, R])
}

func takingBoth[A, B, R any](function any) loop {
	switch f := function.(type) {
	case func(A, B) R:
		return loop2(f)
	case func(A, B) (R, error):
		return tryLoop2(f)
	}
	return nil
}
