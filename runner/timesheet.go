package runner

import (
	"sync"
	"time"

	"tfprov/hclspec/plan"
)

// timesheet notes how long targets take. The zero value is ready, and safe for concurrent use.
type timesheet struct {
	mu           sync.Mutex
	began, ended map[*plan.Target]time.Time
	// work is the time of all instances together.
	work time.Duration
}

// clock notes that an instance of a target starts, and stop that it has ended.
func (s *timesheet) clock(target *plan.Target) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.began == nil {
		s.began, s.ended = map[*plan.Target]time.Time{}, map[*plan.Target]time.Time{}
	}
	began := time.Now()
	if s.began[target].IsZero() {
		s.began[target] = began
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.ended[target] = time.Now()
		s.work += s.ended[target].Sub(began)
	}
}

// avoidable estimates what targets that ran in turn would have saved side by side.
// They would still take their longest chain, and each slot its share of the work.
func (s *timesheet) avoidable(targets []*plan.Target, slots int) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	var inTurn, longest time.Duration
	chains, groupChains := map[*plan.Target]time.Duration{}, map[*plan.Group]time.Duration{}
	chainOf := func(group *plan.Group) time.Duration {
		if _, known := groupChains[group]; !known {
			for _, member := range group.Targets {
				groupChains[group] = max(groupChains[group], chains[member])
			}
		}
		return groupChains[group]
	}
	for _, target := range targets {
		var waited time.Duration
		for _, group := range target.After {
			waited = max(waited, chainOf(group))
		}
		took := s.ended[target].Sub(s.began[target])
		chains[target] = waited + took
		inTurn += took
		longest = max(longest, chains[target])
	}
	return max(inTurn-max(longest, s.work/time.Duration(slots)), 0)
}
