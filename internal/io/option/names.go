package option

// CheckNames refuses the options that no format has, before it is known what they will be used for.
func CheckNames(options map[string]string) error {
	unknown := map[string]string{}
	for key, value := range options {
		if !IsKnown(key) {
			unknown[key] = value
		}
	}
	return NewSet(unknown).Finish(Use{name: "a table"})
}
