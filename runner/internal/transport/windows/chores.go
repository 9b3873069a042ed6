package windows

import (
	"context"
	"errors"
	"slices"
)

// chores wait for the next command that changes the host, since a command of
// their own would cost a PowerShell start.
type chores struct {
	// store is nil unless the record is to change.
	store *storeChore
	// finished are the folders of detached scripts whose status has arrived.
	finished []string
}

type storeChore struct{ data []byte }

func (h *host) Store(_ context.Context, data []byte) error {
	if h.login.Record == "" || h.login.ReadOnly {
		return errors.New("this login holds no record")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.chores.store = &storeChore{slices.Clone(data)}
	return nil
}

// addChores puts the chores into a request. They stay due until choresDone.
func (h *host) addChores(req *request) *chores {
	h.mu.Lock()
	due := chores{h.chores.store, slices.Clone(h.chores.finished)}
	h.mu.Unlock()
	if h.login.Record != "" && !h.login.ReadOnly {
		req.add("record", h.login.Record)
	}
	switch {
	case due.store == nil:
	case due.store.data == nil:
		req.add("store")
	default:
		req.add("store", string(due.store.data))
	}
	req.add("finished", due.finished...)
	return &due
}

func (h *host) choresDone(done *chores) {
	if done == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.chores.store == done.store {
		h.chores.store = nil
	}
	h.chores.finished = slices.DeleteFunc(h.chores.finished, func(job string) bool { return slices.Contains(done.finished, job) })
}
