// Package record is the run record: what ran where, as salted hashes. Each
// account that an instance logs in to holds a copy. The format is documented in
// docs/record.md, and every later release must read every earlier version.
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
	"strings"
	"time"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Version is the format that this release writes.
const Version = 2

// Record is one instance's last run.
type Record struct {
	Version int `json:"version"`
	// Salt is new for each run that starts from the first step.
	Salt string `json:"salt"`
	// Run names the run that wrote this copy. Of the copies with one salt, that
	// with the highest Revision is the newest.
	Run      string `json:"run"`
	Revision int    `json:"revision"`
	// Machine is a hash of the machine that holds this copy, and Host is the
	// name by which Logins know it.
	Machine string `json:"machine"`
	Host    string `json:"host,omitempty"`
	// Origin is part of the name of the copies on other machines than the first.
	Origin string `json:"origin,omitempty"`
	// Triggers is a hash of the triggers.
	Triggers string `json:"triggers"`
	// Finished is set once every step has had its turn and the instance has succeeded.
	Finished bool `json:"finished"`
	// Ended is when the run ended, unless it is under way or was cut off.
	Ended time.Time `json:"ended,omitzero"`
	// Undone is set if steps that clean up after a failure may have undone earlier ones.
	Undone bool    `json:"undone,omitempty"`
	Logins []Login `json:"logins,omitempty"`
	// Steps are those reached so far, in order.
	Steps   []Step  `json:"steps"`
	Lasting Lasting `json:"lasting,omitzero"`
}

// Login is a way in that a run has used, and the machine that it led to.
type Login struct {
	// Host is a random name, which logins to one machine share.
	Host string `json:"host"`
	// Address is a hash of where the login goes, and Account of its user and port.
	Address string `json:"address"`
	Account string `json:"account"`
}

// Step is a step's fingerprint and how far it got.
type Step struct {
	// ID is a hash of the step's identity.
	ID    string `json:"id,omitempty"`
	Hash  string `json:"hash"`
	State State  `json:"state"`
	// Passed is set beside Done for a step that had no cause to run.
	Passed bool `json:"passed,omitempty"`
	// Login counts from 1 in [Record.Logins]. It is 0 for a step that is tied to no host.
	Login int `json:"login,omitempty"`
	// Captures are hashes of the values that it took from other instances.
	Captures []string `json:"captures,omitempty"`
	// Boot is the boot that a step in state Started or Waiting is to leave.
	Boot []string `json:"boot,omitempty"`
	// Fetched are hashes of the first local paths that a download delivered.
	Fetched []string `json:"fetched,omitempty"`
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
	// Unsure is a success whose script may not have run to its end.
	Unsure State = "unsure"
)

// UnderWay reports whether a step in this state has a reboot ahead of it.
func (s State) UnderWay() bool { return s == Started || s == Waiting }

// BootBefore returns Boot in the transport's form.
func (s Step) BootBefore() (boot transport.Boot) {
	copy(boot[:], s.Boot)
	return boot
}

// AsFailed returns the entry of the same step after a failure.
func (s Step) AsFailed() Step { return Step{ID: s.ID, Hash: s.Hash, State: Failed, Login: s.Login} }

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Name returns the file name of an instance's record.
func Name(in *plan.Instance) string {
	key := fmt.Appendf(nil, "%q %q %q", in.Workspace, in.File, in.Address)
	if in.Project != "" {
		key = fmt.Appendf(key, " %q", in.Project)
	}
	sum := sha256.Sum256(key)
	readable := unsafeInName.ReplaceAllString(in.Address, "_")
	return fmt.Sprintf("%.40s-%x.json", readable, sum[:8])
}

// GuestName returns the file name of a record on another machine than its instance's first.
func GuestName(name, origin string) string {
	return strings.TrimSuffix(name, ".json") + ".for-" + origin + ".json"
}

// New returns an unfinished record with no steps, for a machine yet to be set.
func New(in *plan.Instance) *Record {
	r := &Record{Version: Version, Salt: rand.Text(), Steps: []Step{}}
	r.Triggers = r.Hash(in.Triggers)
	return r
}

// Hash returns the salted hash of a value.
func (r *Record) Hash(value string) string { return hashWith(r.Salt, value) }

func hashWith(salt, value string) string {
	mac := hmac.New(sha256.New, []byte(salt))
	mac.Write([]byte(value))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

const shortHashLength = 12

// shortHash is for values that need only be told from a few others.
func (r *Record) shortHash(value string) string { return r.Hash(value)[:shortHashLength] }

// HashID returns a step's identity as [Step.ID] holds it.
func (r *Record) HashID(id ID) string { return r.shortHash(string(id)) }

// Step returns the entry of a step, which has no state if there is none. The record may be nil.
func (r *Record) Step(id ID) Step {
	if r == nil {
		return Step{}
	}
	if i := r.index(r.HashID(id)); i >= 0 {
		return r.Steps[i]
	}
	return Step{}
}

func (r *Record) index(hashedID string) int {
	return slices.IndexFunc(r.Steps, func(s Step) bool { return s.ID == hashedID })
}

// Clone returns a copy whose steps and logins can be changed.
func (r *Record) Clone() *Record {
	clone := *r
	clone.Steps, clone.Logins = slices.Clone(r.Steps), slices.Clone(r.Logins)
	return &clone
}

// Put replaces or adds the entry of a step.
func (r *Record) Put(s Step) {
	if i := r.index(s.ID); i >= 0 {
		r.Steps[i] = s
		return
	}
	r.Steps = append(r.Steps, s)
}

// TakenValues returns the values, as far as they are known, that a step takes from other instances.
func TakenValues(in *plan.Instance, step *plan.Step, captured func(plan.CaptureRef) (string, bool)) (values []string) {
	if step.Pending == nil {
		return nil
	}
	for _, ref := range step.Pending.Needs {
		if value, known := captured(ref); known && ref.Instance != in {
			values = append(values, fmt.Sprintf("%q %q %q", ref.Instance.Address, ref.Name, value))
		}
	}
	return values
}

// Captures returns [Step.Captures] for a step.
func (r *Record) Captures(in *plan.Instance, step *plan.Step, captured func(plan.CaptureRef) (string, bool)) []string {
	return hashValues(r.Salt, TakenValues(in, step, captured))
}

func hashValues(salt string, values []string) (hashes []string) {
	for _, value := range values {
		hashes = append(hashes, hashWith(salt, value))
	}
	slices.Sort(hashes)
	return hashes
}

// holdsValues reports whether each value is among the sorted hashes. A value that
// was not captured again comes from an instance that is unchanged.
func holdsValues(salt string, hashes, values []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		_, found := slices.BinarySearch(hashes, hashWith(salt, value))
		return !found
	})
}

// FirstUnsure returns the index of the first step in state Unsure, or -1.
func (r *Record) FirstUnsure() int {
	return slices.IndexFunc(r.Steps, func(s Step) bool { return s.State == Unsure })
}

// MayBeLive reports whether the run that wrote the record may still be at work.
func (r *Record) MayBeLive() bool { return r.Version > 1 && !r.Finished && r.Ended.IsZero() }

// Encode returns the record as a line of JSON.
func (r *Record) Encode() []byte {
	data, _ := json.Marshal(r)
	return append(data, '\n')
}

// Decode reads a record of any released version. Version 1 is version 2 with no
// logins, no identities and a salt that also names the run.
func Decode(data []byte) (*Record, error) {
	var head struct {
		Version int `json:"version"`
	}
	err := json.Unmarshal(data, &head)
	if err == nil && head.Version > Version {
		return nil, fmt.Errorf("has format %d, which only a newer tfprov can read", head.Version)
	}
	var r Record
	err = json.Unmarshal(data, &r)
	if err != nil || !r.sound() {
		return nil, errors.New("is damaged")
	}
	if r.Version == 1 {
		r.Run = r.Salt
	}
	return &r, nil
}

func (r *Record) sound() bool {
	for _, s := range r.Steps {
		if !slices.Contains([]State{Done, Failed, Started, Waiting, Unsure}, s.State) || s.Login < 0 || s.Login > len(r.Logins) {
			return false
		}
	}
	return r.Version >= 1 && r.Salt != "" && len(r.Origin) <= originLength && !unsafeInName.MatchString(r.Origin)
}
