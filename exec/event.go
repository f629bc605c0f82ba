package exec

import (
	"time"

	"github.com/keel/keel/eventlog"
)

// eventVersion is the version of the event log's format.
const eventVersion = 1

func (j *Job) emit(event eventlog.Event) {
	if j.scheduler.OnEvent != nil {
		event.Version, event.Job = eventVersion, j.id
		j.scheduler.OnEvent(j.concealed().event(event))
	}
}

// Warn tells the user of something that belongs to no job.
func (s *Scheduler) Warn(message string) { (&Job{scheduler: s}).Warn(message) }

// RemoteStage describes a stage whose tasks run in other processes.
type RemoteStage struct {
	Name  string
	Tasks int
	Joins []eventlog.JoinReport
	Steps []eventlog.Step
	Grant eventlog.Grant
}

// RunRemote logs a stage that run has others do. Run returns the times and reports of its tasks.
func (j *Job) RunRemote(stage RemoteStage, run func() (tasks []eventlog.Event, err error)) error {
	id := j.stages.Add(1)
	started := time.Now().UnixMicro()
	j.emit(eventlog.Event{Event: "stage_start", Stage: id, Name: stage.Name, StartMicros: started, Tasks: stage.Tasks,
		Joins: stage.Joins, Steps: stage.Steps, Grant: &stage.Grant})
	tasks, err := run()
	for _, task := range tasks {
		task.Event, task.Stage = "task", id
		j.emit(task)
	}
	j.emit(eventlog.Event{Event: "stage_end", Stage: id, Name: stage.Name, Message: j.errorText(err),
		StartMicros: started, EndMicros: time.Now().UnixMicro(), Steps: stage.Steps})
	return err
}
