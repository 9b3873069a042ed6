package view

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"tfprov/hclspec/secret"
	"tfprov/runner/event"
)

// logs keeps each instance's whole output in a private file. It is safe for
// concurrent use, and nil keeps nothing.
type logs struct {
	dir     string
	stamp   string
	secrets *secret.Set

	mu      sync.Mutex
	started event.RunStarted
	all     map[string]*instanceLog
	err     error
}

// instanceLog has a file open only while there is something to write, since a fleet may outnumber the descriptors.
type instanceLog struct {
	mu   sync.Mutex
	path string
	// file and words are nil while it is closed.
	file  *os.File
	words *human
}

// newLogs makes the folder, and fails if no file can be made in it.
func newLogs(dir string, secrets *secret.Set) (*logs, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	probe, err := os.CreateTemp(dir, ".tfprov-*")
	if err != nil {
		return nil, err
	}
	if err := errors.Join(probe.Close(), os.Remove(probe.Name())); err != nil {
		return nil, err
	}
	return &logs{dir: dir, stamp: time.Now().UTC().Format("20060102T150405Z"), secrets: secrets, all: map[string]*instanceLog{}}, nil
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// pattern is that of a file's name. Its random part tells apart the addresses that
// look alike in it, and keeps an earlier log, or a link, from being written over.
func (l *logs) pattern(address string) string {
	readable := strings.Trim(unsafeInName.ReplaceAllString(l.secrets.Mask(address), "_"), "_-")
	return fmt.Sprintf("%.100s_%s_*.log", readable, l.stamp)
}

func (l *logs) event(e event.Event) {
	if l == nil {
		return
	}
	log, started := l.logFor(e)
	if log == nil {
		return
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.file == nil {
		if err := l.open(log, addressOf(e), started); err != nil {
			l.fail(err)
			return
		}
	}
	log.words.event(e)
	finished, isLast := e.(event.InstanceFinished)
	if !isLast {
		return
	}
	if finished.Failure != nil {
		failure := *finished.Failure
		failure.LastLines = nil // they are right above
		log.words.problem(problemOfFailure(failure, []string{finished.Address}, started))
	}
	l.fail(log.close())
}

// logFor returns nil for an event that is not of an instance which has had its turn.
func (l *logs) logFor(e event.Event) (*instanceLog, event.RunStarted) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if started, ok := e.(event.RunStarted); ok {
		l.started = started
	}
	address := addressOf(e)
	if finished, ok := e.(event.InstanceFinished); address == "" || ok && finished.Result == event.Skipped {
		return nil, l.started
	}
	if l.all[address] == nil {
		l.all[address] = new(instanceLog)
	}
	return l.all[address], l.started
}

// open also serves an instance that has ended, and repeats a step for its captured value.
func (l *logs) open(log *instanceLog, address string, started event.RunStarted) (err error) {
	if log.path == "" {
		log.file, err = os.CreateTemp(l.dir, l.pattern(address))
	} else {
		log.file, err = os.OpenFile(log.path, os.O_WRONLY|os.O_APPEND, 0)
	}
	if err != nil {
		return err
	}
	log.path = log.file.Name()
	stream := Stream{Writer: log.file}
	log.words = newHuman(newScreen(stream, stream), Options{Secrets: l.secrets})
	log.words.event(started)
	return nil
}

func (log *instanceLog) close() error {
	if log.file == nil {
		return nil
	}
	err := errors.Join(log.words.screen.close(), log.file.Close())
	log.file, log.words = nil, nil
	return err
}

func (l *logs) fail(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.err = err
	}
}

// pathOf returns "" for an instance that has no log.
func (l *logs) pathOf(address string) string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	log := l.all[address]
	l.mu.Unlock()
	if log == nil {
		return ""
	}
	log.mu.Lock()
	defer log.mu.Unlock()
	return log.path
}

func (l *logs) pathsOf(addresses []string) (paths []string) {
	for _, address := range addresses {
		if path := l.pathOf(address); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// close writes out all that is buffered, and returns the first error of any log.
func (l *logs) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	all := slices.Collect(maps.Values(l.all))
	l.mu.Unlock()
	for _, log := range all {
		log.mu.Lock()
		l.fail(log.close())
		log.mu.Unlock()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// addressOf returns the instance whose log has a line for an event, or "".
func addressOf(e event.Event) string {
	switch e := e.(type) {
	case event.Output:
		return e.Step.Address
	case event.BatchStarted:
		return ""
	}
	if step, text := sentence(e); text != "" {
		return step.Address
	}
	step, _ := speech(e)
	return step.Address
}
