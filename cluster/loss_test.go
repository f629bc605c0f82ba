package cluster_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

// killExecutorOnce ends the executor that runs it, which is its nearest Java ancestor, unless the marker exists.
func killExecutorOnce(id int64, marker string) int64 {
	if id != 19998 {
		return id
	}
	if os.Mkdir(marker, 0o700) != nil {
		return id
	}
	for pid := os.Getppid(); pid > 1; {
		status := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))))
		if status[1] == "(java)" {
			_ = must(os.FindProcess(pid)).Kill()
			os.Exit(1)
		}
		pid = must(strconv.Atoi(status[3]))
	}
	panic("no executor started this task")
}

func TestALostExecutorChangesNoResult(t *testing.T) {
	p := startPair(t)
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("the executor is found through /proc")
	}
	p.exec(t, "SET spark.sql.autoBroadcastJoinThreshold=-1")
	const join = "SELECT %s id, rid FROM l FULL JOIN r USING (k)"
	killing := func(t *testing.T, query string) string {
		marker := t.TempDir() + "/killed"
		t.Cleanup(func() { must(os.Stat(marker)) })
		return fmt.Sprintf(query, "kill_executor_once(id, '"+marker+"')")
	}
	want := p.local.SQL(fmt.Sprintf(join, ""))
	t.Run("in a join", func(t *testing.T) { requireSameRows(t, p.remote.SQL(killing(t, join)), want) })
	t.Run("in a join that is split over tasks", func(t *testing.T) {
		const large = `SELECT count(*), count(rid), sum(hash(id, rid)) FROM (SELECT %s id, rid
			FROM (SELECT id, if(id %% 10 < 7, 1, id) k FROM range(0, 2000000, 1, 2)) FULL JOIN r USING (k))`
		requireSameRows(t, p.remote.SQL(killing(t, large)), p.local.SQL(fmt.Sprintf(large, "")))
	})
	t.Run("in a write", func(t *testing.T) {
		must(p.remote.SQL(killing(t, join)).Write(t.Context(), p.folder+"/out"))
		requireSameRows(t, p.local.ReadParquet(p.folder+"/out"), want)
	})
}
