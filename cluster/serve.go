package cluster

import (
	"bufio"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"github.com/keel/keel/cluster/internal/connect"
	"github.com/keel/keel/frame"
	"github.com/keel/keel/internal/base/fault"
)

var serving atomic.Bool

// gracePeriod is how long a killed task has to clear up. A user's function may never return.
const gracePeriod = 3 * time.Second

// failureMark comes before a failed task's error, which Spark hands on as text.
const failureMark = "KEEL-FAILURE:"

// Serve runs one task and exits, if a cluster started the program. Otherwise it returns at once. Call it first in main,
// with the options that give the engine its stores and extensions.
func Serve(options ...frame.Option) {
	serving.Store(true)
	if os.Getenv("KEEL_CLUSTER_TASK") == "" {
		return
	}
	// What a user's code prints must not get among the blocks.
	blocks := os.Stdout
	os.Stdout = os.Stderr
	if err := serveTask(bufio.NewReaderSize(os.Stdin, 1<<20), blocks, options); err != nil {
		known, ok := errors.AsType[*fault.Error](err)
		if !ok {
			known = &fault.Error{Class: "CLUSTER_TASK_FAILED", Message: err.Error()}
		}
		text := fmt.Sprint(known.Class, " ", known.Message)
		const longest = 900
		encoded := base64.RawURLEncoding.EncodeToString([]byte(text[:min(len(text), longest)]))
		fmt.Fprintf(os.Stderr, "\n%s%s.\n", failureMark, encoded)
		os.Exit(1)
	}
	os.Exit(0)
}

var failure = regexp.MustCompile(failureMark + `([\w-]+)\.`)

// taskFailure returns the error of the task that failed a stage, or else Spark's.
func taskFailure(err error) error {
	if match := failure.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		text, _ := base64.RawURLEncoding.DecodeString(match[1]) // what was decoded is still worth showing
		class, message, _ := strings.Cut(strings.ToValidUTF8(string(text), ""), " ")
		return fault.New(class, "%s", message)
	}
	return err
}

// serveTask reads an envelope and then an Arrow stream of blocks, and writes another.
func serveTask(in *bufio.Reader, out io.Writer, options []frame.Option) error {
	var size uint64
	if err := binary.Read(in, binary.LittleEndian, &size); err != nil {
		return err
	}
	encoded := make([]byte, size)
	if _, err := io.ReadFull(in, encoded); err != nil {
		return err
	}
	blocks := newBlockWriter(out)
	t, err := newTask(encoded, blocks.write)
	if err != nil {
		return err
	}
	_ = os.Chdir(t.Folder) // without it, only a relative path fails
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	err = t.run(ctx, options, func(use func(block) error) error {
		err := connect.ReadRecords(in, func(record arrow.Record) error { return eachBlock(record, use) })
		// The input ends when Spark kills the task.
		go func() {
			_, _ = io.Copy(io.Discard, in)
			cancel()
			time.Sleep(gracePeriod)
			os.Exit(1)
		}()
		return err
	})
	if err != nil {
		return err
	}
	return blocks.close()
}
