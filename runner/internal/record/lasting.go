package record

import "slices"

// Lasting is what outlives a run that starts from the first step. Each element has
// its own salt, so those of several copies can be joined. No list changes in place.
type Lasting struct {
	Once []Mark `json:"once,omitempty"`
	Owed []Debt `json:"owed,omitempty"`
	// Sensitive are the destinations that were last given sensitive content.
	Sensitive []Sign `json:"sensitive,omitempty"`
}

// On returns what the copies on a machine hold.
func (l Lasting) On(host string) Lasting {
	l.Once = without(l.Once, func(m Mark) bool { return !m.Local && m.host != host })
	l.Owed = without(l.Owed, func(d Debt) bool { return !d.isHeldOn(host) })
	return l
}

// Sign is a salted hash.
type Sign struct {
	Salt string `json:"salt"`
	Hash string `json:"hash"`
}

func (s Sign) isOf(value string) bool { return s.Hash == hashWith(s.Salt, value) }

// IsSensitive reports whether a destination may still hold a secret from an earlier run.
func (l Lasting) IsSensitive(destination string) bool {
	return slices.ContainsFunc(l.Sensitive, func(s Sign) bool { return s.isOf(destination) })
}

// WithSensitive notes that a destination is given sensitive content.
func (l Lasting) WithSensitive(destination, salt string) Lasting {
	if l.IsSensitive(destination) {
		return l
	}
	return l.WithSigns([]Sign{{Salt: salt, Hash: hashWith(salt, destination)}})
}

// WithSigns adds the sensitive destinations of a copy.
func (l Lasting) WithSigns(signs []Sign) Lasting {
	isKnown := func(s Sign) bool { return slices.Contains(l.Sensitive, s) }
	l.Sensitive = slices.Concat(l.Sensitive, without(signs, isKnown))
	return l
}

// WithoutSensitive notes that a destination has been given content that is no secret.
func (l Lasting) WithoutSensitive(destination string) Lasting {
	l.Sensitive = without(l.Sensitive, func(s Sign) bool { return s.isOf(destination) })
	return l
}

// without returns nil for an empty list, which JSON then leaves out.
func without[T Mark | Debt | Sign](list []T, drop func(T) bool) (kept []T) {
	for _, each := range list {
		if !drop(each) {
			kept = append(kept, each)
		}
	}
	return kept
}
