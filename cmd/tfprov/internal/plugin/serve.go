// Package plugin serves steps to Terraform and OpenTofu as provisioner plugins.
// Each call is planned and run by itself, and nothing is kept between calls: one
// address can be two machines in one apply.
package plugin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"

	"tfprov/cmd/tfprov/internal/install"
	"tfprov/cmd/tfprov/internal/plugin/tfplugin5"
	"tfprov/cmd/tfprov/internal/process"
)

var handshake = goplugin.HandshakeConfig{
	ProtocolVersion:  5,
	MagicCookieKey:   "TF_PLUGIN_MAGIC_COOKIE",
	MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2",
}

// Main serves the plugin that the process's name asks for, and returns its exit code.
func Main(version string) int {
	if err := serve(version); err != nil {
		_, _ = fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func serve(version string) error {
	kind, _ := install.ParseName(os.Args[0])
	if !slices.Contains(install.Kinds, kind) {
		return fmt.Errorf("tfprov v%s has no provisioner plugin %q, only %q.\nRemove %q, and run \"tfprov plugin install\"", version, kind, install.Kinds, os.Args[0])
	}
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		return fmt.Errorf("this is tfprov v%s as a plugin, which Terraform or OpenTofu starts for provisioner %q.\n"+
			"It is not run by hand; see \"tfprov help plugin\"", version, kind)
	}

	// Ctrl-C reaches the plugin as Stop, and go-plugin ignores the signal itself.
	// The others act as Stop too: Terraform must still hear how the steps ended.
	signalled, release := signal.NotifyContext(context.Background(), process.EndSignals()...)
	defer release()
	process.OutliveReader()

	service := newProvisioner(signalled, kind)
	defer service.close()
	return listen(service)
}

// listen returns when Terraform has no more use for the service, or has died.
func listen(service *provisioner) error {
	tlsConfig, err := serverTLS(os.Getenv("PLUGIN_CLIENT_CERT"))
	if err != nil {
		return err
	}
	announced, pipe, err := os.Pipe()
	if err != nil {
		return err
	}
	terraform := os.Stdout
	os.Stdout = pipe
	goplugin.Serve(&goplugin.ServeConfig{
		HandshakeConfig: handshake,
		Plugins:         goplugin.PluginSet{"provisioner": &registration{service: service}},
		TLSProvider:     func() (*tls.Config, error) { return tlsConfig, nil },
		Logger:          hclog.New(&hclog.LoggerOptions{Level: hclog.Error, Output: os.Stderr, JSONFormat: true}),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			// A file's content comes in one message.
			server := grpc.NewServer(append(options, grpc.MaxRecvMsgSize(math.MaxInt32))...)
			go func() {
				defer server.Stop()
				if err := relayHandshake(terraform, announced, tlsConfig); err == nil {
					awaitReaderGone(terraform)
				}
			}()
			return server
		},
	})
	return nil
}

// awaitReaderGone returns once Terraform has died, which tells a plugin nothing.
// It discards what follows the handshake, so a write fails only then.
func awaitReaderGone(stdout io.Writer) {
	for range time.Tick(250 * time.Millisecond) {
		if _, err := io.WriteString(stdout, "\n"); err != nil {
			return
		}
	}
}

// registration is the service as go-plugin wants it.
type registration struct {
	goplugin.NetRPCUnsupportedPlugin
	service tfplugin5.ProvisionerServer
}

func (r *registration) GRPCServer(_ *goplugin.GRPCBroker, server *grpc.Server) error {
	tfplugin5.RegisterProvisionerServer(server, r.service)
	return nil
}

func (*registration) GRPCClient(context.Context, *goplugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, errors.ErrUnsupported
}
