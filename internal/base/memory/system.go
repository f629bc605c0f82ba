package memory

// assumedMemory stands in for the machine's memory where Keel cannot ask for it.
const assumedMemory = 4 << 30

// DefaultLimit returns the budget that leaves room, in what the system allows, for the process's own overhead.
func DefaultLimit() int64 { return systemMemory() / 10 * 7 }
