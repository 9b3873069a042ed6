package ssh

import "sync"

// habits remembers what a run has learnt about logging in, by account.
type habits struct {
	mu       sync.Mutex
	accounts map[string]habit
	// agentKey is the agent's key that worked last, a good guess for a new host.
	agentKey string
}

type habit struct {
	// worked identifies the credential to begin with.
	worked string
	// refusedBy is the method by which the password was last refused. A server
	// may list two and honour one, so attempts take turns.
	refusedBy string
}

func (h *habits) of(account string) habit {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.accounts[account]
}

func (h *habits) lastAgentKey() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.agentKey
}

func (h *habits) worked(account string, c *credential) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accounts[account] = habit{worked: c.id()}
	if c.agentKey != nil {
		h.agentKey = c.id()
	}
}

func (h *habits) refused(account, method string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.accounts[account] = habit{refusedBy: method}
}
