package main

import (
	"context"
	"encoding/json"
	"runtime"
	"strings"
	"testing"
	"time"
)

// begun starts a job that does the given work.
func begun(t *testing.T, work operation) *job {
	operations[t.Name()] = work
	j := newJob(t.Name(), "{}", nil, 0)
	t.Cleanup(func() {
		release(j.handle)
		delete(operations, t.Name())
	})
	go j.run()
	return j
}

func failureIn(t *testing.T, j *job) failure {
	<-j.ended
	var r reply
	if err := json.Unmarshal(j.reply[:len(j.reply)-1], &r); err != nil || r.Error == nil {
		t.Fatalf("the reply is %q (error %v)", j.reply, err)
	}
	return *r.Error
}

func TestAPanicInAWorkerIsAReply(t *testing.T) {
	j := begun(t, func(j *job) (any, error) {
		return nil, j.call().For(64, func(_, _ int) { panic("out of cheese") })
	})
	if f := failureIn(t, j); f.Kind != "internal" || !strings.Contains(f.Message, "out of cheese") {
		t.Errorf("got %+v", f)
	}
}

type freeable struct{ frees int }

func (f *freeable) Free() { f.frees++ }

func TestReleaseCancelsWaitsAndFreesOnce(t *testing.T) {
	made := new(freeable)
	j := begun(t, func(j *job) (any, error) {
		<-j.ctx.Done()
		j.made = made
		return nil, context.Cause(j.ctx)
	})
	if j.wait(time.Millisecond) {
		t.Fatal("the job ended by itself")
	}
	release(j.handle)
	release(j.handle)
	if _, err := madeBy[*freeable](j.handle, "thing"); made.frees != 1 || err == nil || failureIn(t, j).Kind != "cancelled" {
		t.Errorf("%d frees, and then the error %v", made.frees, err)
	}
}

func TestTheShortcutSurvivesAHandleThatIsNoIndex(t *testing.T) {
	j := begun(t, func(*job) (any, error) { return nil, nil })
	for _, h := range []handle{0, j.handle} {
		if found := nearestOne(h, singleQuery{}); found != -1 {
			t.Errorf("handle %d found %d rows", h, found)
		}
	}
}

func TestReleaseReturnsMemoryWithoutAnotherCall(t *testing.T) {
	collected := make(chan struct{}) // Polling a weak pointer during the one collection would keep it alive.
	j := newJob(t.Name(), "{}", nil, 0)
	operations[t.Name()] = func(j *job) (any, error) {
		large := make([]byte, largeResult)
		runtime.AddCleanup(&large[0], func(c chan struct{}) { close(c) }, collected)
		return lend(j, large), nil
	}
	defer delete(operations, t.Name())
	j.run()
	release(j.handle)
	select {
	case <-collected:
	case <-time.After(time.Minute):
		t.Fatal("the result is still in memory")
	}
}
