// Package record is the run record: what ran on a host, as salted hashes.
// Its format is documented in docs/reprovisioning.md, and every later release
// must read every earlier version.
package record

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Version is the format that this release writes.
const Version = 1

// Record is one instance's last run.
type Record struct {
	Version int    `json:"version"`
	Salt    string `json:"salt"`
	// Machine and Triggers are hashes of the machine ID and of the triggers.
	Machine  string `json:"machine"`
	Triggers string `json:"triggers"`
	// Finished is set once every step has run and the instance has succeeded.
	Finished bool `json:"finished"`
	// Steps are those reached so far, in order.
	Steps []Step `json:"steps"`
}

// Step is a step's fingerprint and how far it got.
type Step struct {
	Hash  string `json:"hash"`
	State State  `json:"state"`
	// Captures are hashes of the values that it took from other instances.
	Captures []string `json:"captures,omitempty"`
	// Boot is the boot that a step in state Started or Waiting is to leave.
	Boot []string `json:"boot,omitempty"`
}

// State is how far a step got.
type State string

// The states.
const (
	// Done is a success.
	Done State = "done"
	// Failed is a failure, which on_failure may have passed over.
	Failed State = "failed"
	// Started means that a script was sent which reboots the host by itself.
	Started State = "started"
	// Waiting means that only the reboot, or the wait for it, remains.
	Waiting State = "waiting"
)

// BootBefore returns Boot in the transport's form.
func (s Step) BootBefore() (boot transport.Boot) {
	copy(boot[:], s.Boot)
	return boot
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Name returns the file name of an instance's record.
func Name(in *plan.Instance) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", in.Workspace, in.File, in.Address))
	readable := unsafeInName.ReplaceAllString(in.Address, "_")
	return fmt.Sprintf("%.40s-%x.json", readable, sum[:8])
}

// New returns an unfinished record with no steps, for a machine yet to be set.
func New(in *plan.Instance) *Record {
	r := &Record{Version: Version, Salt: rand.Text(), Steps: []Step{}}
	r.Triggers = r.Hash(in.Triggers)
	return r
}

// Hash returns the salted hash of a value.
func (r *Record) Hash(value string) string {
	mac := hmac.New(sha256.New, []byte(r.Salt))
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// With returns a copy in which step i, counted from 0, is s.
func (r *Record) With(i int, s Step) *Record {
	next := *r
	next.Steps = slices.Clone(r.Steps)
	if i < len(next.Steps) {
		next.Steps[i] = s
	} else {
		next.Steps = append(next.Steps, s)
	}
	return &next
}

// Encode returns the record as a line of JSON.
func (r *Record) Encode() []byte {
	data, _ := json.Marshal(r)
	return append(data, '\n')
}

// Decode reads a record of any released version.
func Decode(data []byte) (*Record, error) {
	var head struct {
		Version int `json:"version"`
	}
	if json.Unmarshal(data, &head) == nil && head.Version > Version {
		return nil, fmt.Errorf("has format %d, which only a newer tfprov can read", head.Version)
	}
	var r Record
	known := func(s Step) bool { return slices.Contains([]State{Done, Failed, Started, Waiting}, s.State) }
	if json.Unmarshal(data, &r) != nil || r.Version != Version || r.Salt == "" ||
		slices.ContainsFunc(r.Steps, func(s Step) bool { return !known(s) }) {
		return nil, errors.New("is damaged")
	}
	return &r, nil
}
