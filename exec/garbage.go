package exec

// ExpectGarbage says that the job will hand rows to a user's code in Go's heap.
//
// Go collects whenever its heap has doubled. The engine's own buffers lie outside it, so it is tiny, and such a job
// would be stopped for a collection every 4 MiB. So from then on the engine holds an allocation that it never uses,
// which makes the heap look that much larger. Unlike GOGC, this changes nothing for a program whose heap is large
// anyway.
func (j *Job) ExpectGarbage() {
	const most, shareOfBudget = 32 << 20, 32
	s := j.scheduler
	s.ballasting.Do(func() { s.ballast = make([]byte, min(most, s.Memory.Limit()/shareOfBudget)) })
}
