package avroio

import (
	"github.com/keel/keel/exec"
	"github.com/keel/keel/internal/io/dataset"
)

// Metadata returns the keys and values in a file's header.
func Metadata(file dataset.File) (map[string]string, error) {
	h, err := headerOf(file)
	if err != nil {
		return nil, err
	}
	return h.metadata, nil
}

// ReadAll pushes all rows of a file, outside any stage. It is for the metadata from which a scan is planned.
func (r *Reader) ReadAll(job *exec.Job, file dataset.File, request *dataset.Request, out exec.Consumer) error {
	scope := job.Memory.Child("reading Avro")
	defer scope.Close()
	h, err := headerOf(file)
	if err != nil {
		return err
	}
	p := &pieceReader{format: r, job: job, stopped: job.Context().Err, request: request, scope: scope}
	p.inflater.scope = scope
	return p.read(file, dataset.Piece{First: h.end - syncBytes, End: file.Size}, out)
}
