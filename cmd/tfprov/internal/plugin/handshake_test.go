package plugin

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net"
	"strings"
	"testing"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// This process is not its own parent, so it must show the certificate that Terraform has named.
func TestOnlyTerraformIsAdmitted(t *testing.T) {
	terraform, stranger := must(newCertificate()), must(newCertificate())
	config := must(serverTLS(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: terraform.Certificate[0]}))))

	var line strings.Builder
	if err := relayHandshake(&line, strings.NewReader("1|5|unix|/tmp/plugin|grpc||true\n"), config); err != nil {
		t.Fatal(err)
	}
	announced := strings.TrimSuffix(strings.TrimPrefix(line.String(), "1|5|unix|/tmp/plugin|grpc|"), "|true\n")
	plugins := x509.NewCertPool()
	plugins.AddCert(must(x509.ParseCertificate(must(base64.RawStdEncoding.DecodeString(announced)))))

	t.Chdir(t.TempDir())
	listener := must(net.Listen("unix", "socket"))
	defer listener.Close()
	for name, c := range map[string]struct {
		shown    tls.Certificate
		admitted bool
	}{"Terraform": {terraform, true}, "a stranger": {stranger, false}, "no certificate": {}} {
		client := tls.Client(must(net.Dial("unix", "socket")), &tls.Config{
			RootCAs: plugins, ServerName: "localhost",
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &c.shown, nil },
		})
		go func() { _, _ = client.Read(make([]byte, 1)) }()
		server := tls.Server(must(listener.Accept()), config)
		if err := server.Handshake(); (err == nil) != c.admitted {
			t.Errorf("%s: the handshake gave %v, want admitted to be %v", name, err, c.admitted)
		}
		_, _ = server.Close(), client.Close()
	}
}

func TestHandshakeWithoutTLS(t *testing.T) {
	const plain = "1|5|unix|/tmp/plugin|grpc|\n"
	var line strings.Builder
	if err := relayHandshake(&line, strings.NewReader(plain), must(serverTLS(""))); err != nil || line.String() != plain {
		t.Errorf("got %q, %v; want %q", line.String(), err, plain)
	}
	if _, err := serverTLS("no certificate"); err == nil {
		t.Error("a damaged certificate was taken")
	}
}
