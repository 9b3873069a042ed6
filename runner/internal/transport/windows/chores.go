package windows

import (
	"context"
	"errors"
	"slices"
	"strconv"
)

// chores wait for the next script, transfer, status or Close, since a command of
// their own would cost a PowerShell start.
type chores struct {
	// store is nil unless the record is to change.
	store *storeChore
	// finished are the folders of detached scripts whose status has arrived.
	finished []string
}

type storeChore struct {
	data []byte
	// turn counts the login's calls of Store.
	turn int
}

func (h *host) Store(_ context.Context, data []byte) error {
	if h.login.Record == "" || h.login.ReadOnly {
		return errors.New("this login holds no record")
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stores++
	h.chores.store = &storeChore{slices.Clone(data), h.stores}
	return nil
}

// addChores puts the chores into a request. They stay due until choresDone.
func (h *host) addChores(req *request) *chores {
	h.mu.Lock()
	defer h.mu.Unlock()
	due := chores{h.chores.store, slices.Clone(h.chores.finished)}
	if h.login.Record != "" && !h.login.ReadOnly {
		req.add("record", h.login.Record)
	}
	if store := due.store; store != nil {
		var content []string
		if store.data != nil {
			content = []string{string(store.data)}
		}
		req.add("store", content...).add("turn", h.session.folder, strconv.Itoa(store.turn))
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
