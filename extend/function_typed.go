package extend

// Func1 is [Scalar] for a function of one argument, which the compiler checks and which is called with no reflection.
func Func1[A, R any](name string, function func(A) R) Extension {
	return scalar(name, function, loop1(function))
}

// TryFunc1 is [Func1] for a function that can fail.
func TryFunc1[A, R any](name string, function func(A) (R, error)) Extension {
	return scalar(name, function, tryLoop1(function))
}

// Func2 is [Func1] for two arguments.
func Func2[A, B, R any](name string, function func(A, B) R) Extension {
	return scalar(name, function, loop2(function))
}

// TryFunc2 is [Func2] for a function that can fail.
func TryFunc2[A, B, R any](name string, function func(A, B) (R, error)) Extension {
	return scalar(name, function, tryLoop2(function))
}

// Func3 is [Func1] for three arguments.
func Func3[A, B, C, R any](name string, function func(A, B, C) R) Extension {
	return scalar(name, function, loop3(function))
}

// TryFunc3 is [Func3] for a function that can fail.
func TryFunc3[A, B, C, R any](name string, function func(A, B, C) (R, error)) Extension {
	return scalar(name, function, tryLoop3(function))
}

// Func4 is [Func1] for four arguments.
func Func4[A, B, C, D, R any](name string, function func(A, B, C, D) R) Extension {
	return scalar(name, function, loop4(function))
}

// TryFunc4 is [Func4] for a function that can fail.
func TryFunc4[A, B, C, D, R any](name string, function func(A, B, C, D) (R, error)) Extension {
	return scalar(name, function, tryLoop4(function))
}

func loop1[A, R any](f func(A) R) loop {
	return func(args []any, results any) error {
		a, out := args[0].([]A), results.([]R)
		for i := range out {
			out[i] = f(a[i])
		}
		return nil
	}
}

func tryLoop1[A, R any](f func(A) (R, error)) loop {
	return func(args []any, results any) (err error) {
		a, out := args[0].([]A), results.([]R)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i])
		}
		return err
	}
}

func loop2[A, B, R any](f func(A, B) R) loop {
	return func(args []any, results any) error {
		a, b, out := args[0].([]A), args[1].([]B), results.([]R)
		for i := range out {
			out[i] = f(a[i], b[i])
		}
		return nil
	}
}

func tryLoop2[A, B, R any](f func(A, B) (R, error)) loop {
	return func(args []any, results any) (err error) {
		a, b, out := args[0].([]A), args[1].([]B), results.([]R)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i], b[i])
		}
		return err
	}
}

func loop3[A, B, C, R any](f func(A, B, C) R) loop {
	return func(args []any, results any) error {
		a, b, c, out := args[0].([]A), args[1].([]B), args[2].([]C), results.([]R)
		for i := range out {
			out[i] = f(a[i], b[i], c[i])
		}
		return nil
	}
}

func tryLoop3[A, B, C, R any](f func(A, B, C) (R, error)) loop {
	return func(args []any, results any) (err error) {
		a, b, c, out := args[0].([]A), args[1].([]B), args[2].([]C), results.([]R)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i], b[i], c[i])
		}
		return err
	}
}

func loop4[A, B, C, D, R any](f func(A, B, C, D) R) loop {
	return func(args []any, results any) error {
		a, b, c, d, out := args[0].([]A), args[1].([]B), args[2].([]C), args[3].([]D), results.([]R)
		for i := range out {
			out[i] = f(a[i], b[i], c[i], d[i])
		}
		return nil
	}
}

func tryLoop4[A, B, C, D, R any](f func(A, B, C, D) (R, error)) loop {
	return func(args []any, results any) (err error) {
		a, b, c, d, out := args[0].([]A), args[1].([]B), args[2].([]C), args[3].([]D), results.([]R)
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(a[i], b[i], c[i], d[i])
		}
		return err
	}
}
