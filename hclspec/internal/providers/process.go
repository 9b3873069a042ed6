package providers

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"tfprov/hclspec/internal/providers/wire"
	"tfprov/hclspec/internal/textfile"
)

// callTimeout bounds a start, and each call.
const callTimeout = 2 * time.Minute

// A process is a running provider.
type process struct {
	conn     *grpc.ClientConn
	protocol int
	stop     func()
}

// start runs the provider until stop is called or tfprov ends. ctx bounds only the start.
func (p *provider) start(ctx context.Context) (*process, error) {
	started, err := p.launch(ctx)
	switch {
	case err == nil:
		return started, nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("the start of %s was stopped: %w", p, ctx.Err())
	}
	// After its first line, go-plugin's message is for those who write plugins.
	reason, _, _ := strings.Cut(err.Error(), "\n")
	return nil, fmt.Errorf("%s cannot be started: %s; delete %s and %s", p, strings.TrimRight(reason, ": "), p.opts.Packages, initHint)
}

func (p *provider) launch(ctx context.Context) (*process, error) {
	if err := p.verify(); err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, kill)()
	cmd := exec.CommandContext(life, p.executable)
	// Unless told not to, providers log every call in full.
	cmd.Env = slices.Concat(p.opts.Environ, []string{"TF_LOG_SDK=off", "TF_LOG_PROVIDER=off"})
	tie := newTether(cmd)
	plugins := goplugin.PluginSet{"provider": connector{}}
	client := goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: goplugin.HandshakeConfig{
			MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
		},
		VersionedPlugins: map[int]goplugin.PluginSet{5: plugins, 6: plugins},
		AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd:              cmd,
		SkipHostEnv:      true,
		AutoMTLS:         true,
		StartTimeout:     callTimeout,
		Logger:           hclog.NewNullLogger(),
	})
	stop := sync.OnceFunc(func() {
		// Kill waits for the provider's pipes, which a child of it may hold.
		late := time.AfterFunc(3*time.Second, tie.cut)
		client.Kill()
		late.Stop()
		tie.cut()
		kill()
	})
	connected, err := client.Client()
	if err != nil {
		stop()
		return nil, err
	}
	tie.started(cmd.Process)
	return &process{conn: connected.(*goplugin.GRPCClient).Conn, protocol: client.NegotiatedVersion(), stop: stop}, nil
}

func (p *process) call(ctx context.Context, method string, request, response proto.Message) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	path := fmt.Sprintf("/tfplugin%d.Provider/%s", p.protocol, method)
	return p.conn.Invoke(ctx, path, request, response, grpc.MaxCallRecvMsgSize(textfile.MaxData))
}

// firstError returns the first of a provider's diagnostics that is an error, or nil.
func firstError(diagnostics []*wire.Diagnostic) error {
	for _, d := range diagnostics {
		if d.GetSeverity() == wire.Diagnostic_ERROR {
			return errors.New(strings.TrimSuffix(d.GetSummary()+": "+d.GetDetail(), ": "))
		}
	}
	return nil
}

// connector tells go-plugin that the plugin speaks gRPC. Calls go straight to the connection.
type connector struct {
	goplugin.NetRPCUnsupportedPlugin
	goplugin.GRPCPlugin
}
