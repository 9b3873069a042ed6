package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"tfprov/hclspec/plan"
	"tfprov/runner/internal/transport"
)

// Account is what decides in whose home, on which machine, a connection ends up.
type Account struct {
	Host, Bastion, User string
	Port                int
	// The route can make one address lead to different machines.
	ProxyCommand, SSHConfig string
}

// AccountOf returns the account that conn logs in to.
func AccountOf(conn *plan.Connection) Account {
	return Account{
		Host: conn.Host, Bastion: conn.Bastion.Host, User: conn.User, Port: conn.Port,
		ProxyCommand: conn.ProxyCommand, SSHConfig: conn.SSHConfig,
	}
}

// Place is an account that may hold a copy of the record, as a run first found it.
// The working directory is a place with no account and no facts.
type Place struct {
	Account Account
	// Seen is set once a login has worked. The fields below are unset until then.
	Seen  bool
	Facts transport.Facts
	// Copy is nil if the place has no record that can be read.
	Copy *Record
	// Outdated and Other are as in [transport.Facts], or nil.
	Outdated, Other *Record
}

// Remembered returns the record whose [Lasting] holds for the place, or nil.
func (p *Place) Remembered() *Record {
	if r := cmp.Or(p.Copy, p.Outdated); r.MadeOn(p.Facts) {
		return r
	}
	return nil
}

// MachineOf tells a machine from others: by its ID, or failing that by its host key.
func MachineOf(facts transport.Facts) string {
	if facts.MachineID == "" && facts.HostKey != "" {
		return "key " + facts.HostKey
	}
	return facts.MachineID
}

// MadeOn reports whether this copy was written for the machine of a login, and
// has not come there with a cloned or shared disk. The record may be nil.
func (r *Record) MadeOn(facts transport.Facts) bool {
	switch {
	case r == nil:
		return false
	case r.Version == 1:
		return r.Machine == r.Hash(facts.MachineID)
	default:
		return r.Machine == r.Hash(MachineOf(facts))
	}
}

// IsForeign reports whether a login has found a sound record that was written for another machine.
func IsForeign(facts transport.Facts) bool {
	r, err := Decode(facts.Record)
	return err == nil && !r.MadeOn(facts)
}

const originLength = 12

// OriginOf returns [Record.Origin] for an instance whose first machine has this
// place. Once stored, it outlasts a change of that machine's ID.
func OriginOf(p *Place) string {
	if p.Copy.MadeOn(p.Facts) && p.Copy.Origin != "" {
		return p.Copy.Origin
	}
	return originFor(p.Facts)
}

func originFor(facts transport.Facts) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(MachineOf(facts))))[:originLength]
}

// BeganOn reports whether a login's machine was the first of the run that wrote the record.
func (r *Record) BeganOn(facts transport.Facts) bool {
	return r.Origin == "" || r.Origin == originFor(facts)
}

// AnswersFor reports whether the place is on the machine to which a closed one used to lead.
func (p *Place) AnswersFor(closed *Place) bool {
	return p.Copy.MadeOn(p.Facts) && p.Copy.standsIn([]*Place{p}, closed)
}

// Holds reports whether the place has its own copy of r, of any revision.
func (p *Place) Holds(r *Record) bool { return p.Copy.MadeOn(p.Facts) && p.Copy.Salt == r.Salt }

func (r *Record) login(account Account, host string) Login {
	return Login{
		Host:    host,
		Address: r.shortHash(fmt.Sprintf("%q %q", account.Host, account.Bastion)),
		Account: r.shortHash(fmt.Sprintf("%q %d", account.User, account.Port)),
	}
}

// AddLogin notes that an account has led to a host, and returns the value for [Step.Login].
func (r *Record) AddLogin(account Account, host string) int {
	login := r.login(account, host)
	if !slices.Contains(r.Logins, login) {
		r.Logins = append(r.Logins, login)
	}
	return slices.Index(r.Logins, login) + 1
}

// vouches reports whether witness is on the machine to which a closed way in used
// to lead. That way must be as it was, or have moved to the witness's address.
func (r *Record) vouches(witness, closed *Place, login Login) bool {
	if !witness.Holds(r) || witness.Copy.Host != login.Host {
		return false
	}
	now := r.login(closed.Account, login.Host)
	return now == login || now.Account == login.Account && closed.Account.Host == witness.Account.Host
}
