// Package eventlog holds the events that an engine reports, as its log stores them.
//
// Use it with frame.WithEventHandler to watch jobs, stages and tasks from a program. Package monitor draws a stored
// log.
package eventlog

// Event is one line of the event log. Times are Unix microseconds.
type Event struct {
	Version int `json:"version"`
	// Event is "job_start", "stage_start", "task", "stage_end", "warning" or "job_end".
	Event string `json:"event"`
	// Job counts an engine's jobs, and Stage a job's stages, from 1.
	Job   int64  `json:"job"`
	Stage int64  `json:"stage,omitempty"`
	Name  string `json:"name,omitempty"`
	// Message is a warning's text, or the error that ended a stage or a job.
	Message     string `json:"message,omitempty"`
	StartMicros int64  `json:"start_us"`
	EndMicros   int64  `json:"end_us,omitempty"`
	// Tasks is the number of tasks of a stage that starts.
	Tasks int `json:"tasks,omitempty"`
	// Joins describes the joins of a stage that starts.
	Joins []JoinReport `json:"joins,omitempty"`
	// Steps is the plan of a stage that starts or ends.
	Steps []Step `json:"steps,omitempty"`
	// Labels are those that the user gave a job that starts.
	Labels map[string]string `json:"labels,omitempty"`
	// Grant is set in "job_start", and in the "stage_start" of a stage on a cluster. Its fields are read only then.
	*Grant
	// TaskReport is set in "task". Its fields are read only then.
	*TaskReport
}

// Grant is what a job that starts may use, or a stage of it that runs on a cluster.
type Grant struct {
	Threads          int   `json:"threads"`
	MemoryLimitBytes int64 `json:"memory_limit_bytes"`
}

// JoinReport says how a join runs, and why.
type JoinReport struct {
	// Strategy is spelled as in the setting keel.join.strategy, or is "partition-wise" or "nested-loop".
	Strategy string   `json:"strategy"`
	Reason   string   `json:"reason"`
	HotKeys  []HotKey `json:"hot_keys,omitempty"`
	// SplitPartitions were too large for one task, and became Splits tasks in all.
	SplitPartitions int `json:"split_partitions,omitempty"`
	Splits          int `json:"splits,omitempty"`
	// Passes is how often an iterative broadcast reads the larger side.
	Passes int `json:"passes,omitempty"`
}

// HotKey is a join key that holds many of the rows.
type HotKey struct {
	Key string `json:"key"`
	// LeftRows and RightRows are estimates.
	LeftRows  int64 `json:"left_rows"`
	RightRows int64 `json:"right_rows"`
	// Partition is the one that holds the key, or the first of them.
	Partition int `json:"partition"`
	// Salts is the number of tasks that a salted join gives the key.
	Salts int `json:"salts,omitempty"`
}

// TaskReport describes a finished task.
type TaskReport struct {
	Worker    int   `json:"worker"`
	Partition int   `json:"partition"`
	RowsIn    int64 `json:"rows_in"`
	RowsOut   int64 `json:"rows_out"`
	// RowsJoined counts the rows that joins gave, and is nil in a stage that has no join.
	RowsJoined    *int64 `json:"rows_joined,omitempty"`
	ShuffledBytes int64  `json:"shuffled_bytes"`
	SpilledBytes  int64  `json:"spilled_bytes"`
	// MemoryBytes is how much of the engine's budget was in use when the task ended.
	MemoryBytes int64 `json:"memory_bytes"`
}

// Step is one line of a stage's plan, in the event log. The counts are set when the stage ends, if the engine has
// frame.WithEventLog.
type Step struct {
	Label string `json:"label"`
	// Depth is 0 for the stage's sink, and one more for each step below it.
	Depth int `json:"depth"`
	// Rows are those that it gave, and BusyMicros the time that all workers spent in it.
	Rows         int64 `json:"rows,omitempty"`
	BusyMicros   int64 `json:"busy_us,omitempty"`
	SpilledBytes int64 `json:"spilled_bytes,omitempty"`
	// MemoryBytes is the most that its workers held, added up. Only EXPLAIN ANALYZE measures it.
	MemoryBytes int64 `json:"memory_bytes,omitempty"`
}
