package plan

import "time"

// Protocol is a connection's type argument.
type Protocol string

// The protocols.
const (
	SSH   Protocol = "ssh"
	WinRM Protocol = "winrm"
)

// Platform is the kind of operating system on a host.
type Platform string

// The platforms.
const (
	Unix    Platform = "unix"
	Windows Platform = "windows"
)

// HostKeyPolicy says what to trust when a hop has no host key of its own.
type HostKeyPolicy string

// The host key policies.
const (
	HostKeyPin       HostKeyPolicy = "pin"
	HostKeyAcceptNew HostKeyPolicy = "accept-new"
	HostKeyStrict    HostKeyPolicy = "strict"
	HostKeyNone      HostKeyPolicy = "none"
)

// HostKeyPolicies lists the policies as users write them.
func HostKeyPolicies() []string {
	return []string{string(HostKeyPin), string(HostKeyAcceptNew), string(HostKeyStrict), string(HostKeyNone)}
}

// Connection is a merged connection block. It is comparable: equal values can
// share a login.
type Connection struct {
	Protocol Protocol
	// Platform is always Windows for WinRM.
	Platform Platform
	Endpoint
	// Bastion has an empty Host if there is none. Whatever it inherits from
	// the target is already filled in.
	Bastion Endpoint
	// Proxy has an empty Host if there is none.
	Proxy        Proxy
	ProxyCommand string

	// Timeout bounds all the attempts to log in, taken together.
	Timeout          time.Duration
	KeepaliveTimeout time.Duration
	Reuse            bool
	// ScriptPath still holds its %RAND%. Empty leaves the choice to tfprov.
	ScriptPath   string
	SudoPassword string

	Agent           AgentUse
	AgentIdentity   string
	AgentForwarding bool
	// SSHConfig and KnownHosts are local paths with "~" expanded, or empty.
	SSHConfig     string
	KnownHosts    string
	HostKeyPolicy HostKeyPolicy

	HTTPS, Insecure, NTLM bool
	CACert                string
}

// Route returns a connection with only what says where c leads, whoever logs in.
func (c *Connection) Route() Connection {
	return Connection{
		Protocol: c.Protocol,
		Endpoint: Endpoint{Host: c.Host, Port: c.Port},
		Bastion:  Endpoint{Host: c.Bastion.Host, Port: c.Bastion.Port},
		Proxy:    c.Proxy, ProxyCommand: c.ProxyCommand, SSHConfig: c.SSHConfig,
	}
}

// Host is an instance's own machine.
type Host struct {
	// Instance may have no more than its address, and the rest of its record's name.
	*Instance
	// Connections has at least the instance's own. Those of its steps to the same address
	// follow, the last first, since a step may close the others. They may lead elsewhere.
	Connections []*Connection
}

// Endpoint is one machine and the way to log in to it.
type Endpoint struct {
	// Host has no brackets around an IPv6 address.
	Host string
	// Port and User are left zero only when [Connection.SSHConfig] is set and
	// the block does not give them, so that the file can.
	Port        int
	User        string
	Password    string
	PrivateKey  string
	Passphrase  string
	Certificate string
	HostKey     string
}

// Proxy carries the first hop of a connection.
type Proxy struct {
	// Scheme is "http", "https" or "socks5".
	Scheme         string
	Host           string
	Port           int
	User, Password string
}

// AgentUse is a connection's agent argument.
type AgentUse int

// The values of the agent argument.
const (
	// AgentAuto uses an agent if one answers.
	AgentAuto AgentUse = iota
	AgentOn
	AgentOff
)
