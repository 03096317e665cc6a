package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/berth-io/berth/client"
	"github.com/berth-io/berth/server"
)

// connectionFlags say how to reach a server.
type connectionFlags struct {
	server                    string
	token, tokenFile          string
	tls, insecure             bool
	caFile, certFile, keyFile string
	timeout, retryFor         time.Duration
	allowStale                bool
}

func (f *connectionFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.server, "server", "", "the server's gRPC `ADDRESS`, or several with commas between (default "+client.DefaultAddress+")")
	flags.StringVar(&f.token, "token", "", "the bearer `TOKEN`; BERTH_TOKEN and --token-file keep it out of the process list")
	flags.StringVar(&f.tokenFile, "token-file", "", "read the bearer token from `FILE`, again for each call")
	flags.BoolVar(&f.tls, "tls", false, "use TLS; --ca-file and --cert-file imply it")
	flags.StringVar(&f.caFile, "ca-file", "", "trust the authorities in this PEM `FILE` instead of the system's")
	flags.StringVar(&f.certFile, "cert-file", "", "the client certificate's PEM `FILE`")
	flags.StringVar(&f.keyFile, "key-file", "", "the PEM `FILE` of the client certificate's key")
	flags.BoolVar(&f.insecure, "insecure", false, "allow sending the token to another machine without TLS")
	flags.DurationVar(&f.timeout, "timeout", 0, "give up after this long (default no limit)")
	flags.DurationVar(&f.retryFor, "retry-for", 3*time.Second, "how long to retry while the server is unavailable")
	flags.BoolVar(&f.allowStale, "allow-stale", false, "read from a replica that may be behind, even while its storage is down")
}

func (f *connectionFlags) address() string { return cmp.Or(f.server, client.DefaultAddress) }

func (f *connectionFlags) configWithoutToken() (client.Config, error) {
	config := client.Config{Address: f.server, Insecure: f.insecure, RetryFor: cmp.Or(f.retryFor, -1)}
	if !f.tls && f.caFile == "" && f.certFile == "" && f.keyFile == "" {
		return config, nil
	}
	var err error
	config.TLS, err = f.tlsConfig()
	return config, err
}

func (f *connectionFlags) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if f.caFile != "" {
		authorities, err := os.ReadFile(f.caFile)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", f.caFile)
		}
	}
	if (f.certFile == "") != (f.keyFile == "") {
		return nil, errors.New("--cert-file and --key-file go together")
	}
	if f.certFile != "" {
		certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
		if err != nil {
			return nil, fmt.Errorf("--cert-file and --key-file: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// advice says what to try after a failure that is about the connection, not the request.
func (f *connectionFlags) advice(err error) string {
	switch code := status.Code(err); {
	case code == codes.Unavailable && client.Reason(err) == "" && !strings.Contains(err.Error(), issuerDownMessage):
		return fmt.Sprintf("cannot reach a server at %s; start one with \"berth serve\", or check --server and --tls", f.address())
	case code == codes.Unauthenticated:
		return "run berth login, or give --token, --token-file or --cert-file"
	case code == codes.DeadlineExceeded && f.timeout > 0:
		return fmt.Sprintf("--timeout is %s", f.timeout)
	}
	return ""
}

func (c *cli) startTimeout(cmd *cobra.Command) {
	if c.connection.timeout > 0 {
		ctx, cancel := context.WithTimeout(cmd.Context(), c.connection.timeout)
		c.cleanups = append(c.cleanups, cancel)
		cmd.SetContext(ctx)
	}
}

// hasServer reports whether the user named a server.
func (c *cli) hasServer() bool { return c.connection.server != "" }

// connect returns a client of the server that the flags name, or of the default one.
func (c *cli) connect() (*client.Client, error) {
	config, err := c.connection.configWithoutToken()
	if err != nil {
		return nil, err
	}
	switch f := c.connection; {
	case f.tokenFile != "":
		if config.TokenSource, err = client.TokenFile(f.tokenFile); err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
	case f.token != "":
		config.Token = f.token
	case f.certFile == "":
		config.TokenSource = c.savedToken()
	}
	return c.dial(config)
}

// startServer returns a client of a new, empty server inside this process.
func (c *cli) startServer(ctx context.Context) (*client.Client, error) {
	local, err := server.New(ctx, server.Config{})
	if err != nil {
		return nil, err
	}
	c.cleanups = append(c.cleanups, func() { _ = local.Close() })
	return c.dial(client.Config{
		Address:     "passthrough:///berth",
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(local.DialContext)},
	})
}

// connectOrStart is for questions about files, which store nothing and so suit any server.
func (c *cli) connectOrStart(ctx context.Context) (*client.Client, error) {
	if c.hasServer() {
		return c.connect()
	}
	return c.startServer(ctx)
}

func (c *cli) dial(config client.Config) (*client.Client, error) {
	api, err := client.New(config)
	if err != nil {
		return nil, err
	}
	c.cleanups = append(c.cleanups, func() { _ = api.Close() })
	c.progress.start(c.stderr)
	return api, nil
}

// connected makes a command's RunE from a function that needs a server.
func (c *cli) connected(action func(ctx context.Context, api *client.Client, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		api, err := c.connect()
		if err != nil {
			return err
		}
		return action(cmd.Context(), api, args)
	}
}
