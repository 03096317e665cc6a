package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"github.com/berth-io/berth/internal/berthtest"
)

func printManifest(args ...string) (string, error) {
	var out strings.Builder
	cmd := newRootCommand()
	cmd.SetOut(&out)
	cmd.SetArgs(append([]string{"manifest"}, args...))
	err := cmd.Execute()
	return out.String(), err
}

func TestTheManifestGivesTheAgentItsCredentials(t *testing.T) {
	t.Setenv("BERTH_TOKEN", "a person's own")
	certificate := berthtest.NewAuthority(t).Issue(t, "agent")
	for name, c := range map[string]struct {
		flags, want []string
		hasSecret   bool
	}{
		"a Secret made by hand": {nil, []string{"--token-file=/etc/berth/token", "--tls"}, false},
		"a token":               {[]string{"--token=abc"}, []string{"--token-file=/etc/berth/token", "--tls"}, true},
		"a service account":     {[]string{"--audience=berth"}, []string{"--token-file=/etc/berth/token", "--tls"}, false},
		"no TLS":                {[]string{"--insecure"}, []string{"--insecure"}, false},
		"a certificate": {
			[]string{"--cert-file", certificate.CertFile, "--key-file", certificate.KeyFile},
			[]string{"--cert-file=/etc/berth/tls.crt", "--key-file=/etc/berth/tls.key", "--tls"}, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			text, err := printManifest(append(c.flags, "--server=127.0.0.1:1", `--cluster=aws/"a": #b`)...)
			require.NoError(t, err)
			assert.Equal(t, c.hasSecret, strings.Contains(text, "kind: Secret"))
			var deployment appsv1.Deployment
			require.NoError(t, yaml.UnmarshalStrict([]byte(text[strings.LastIndex(text, "---\n"):]), &deployment))
			assert.Equal(t, c.want[0] != "--insecure", len(deployment.Spec.Template.Spec.Volumes) == 1)
			args := deployment.Spec.Template.Spec.Containers[0].Args
			assert.Contains(t, args, `--cluster=aws/"a": #b`)
			assert.Equal(t, c.want, args[len(args)-len(c.want):])
			assert.NoError(t, newRootCommand().ParseFlags(args))
		})
	}
}

func TestTheManifestRefusesWhatCouldNotRun(t *testing.T) {
	for want, args := range map[string][]string{
		"give --server":                   {"--cluster=aws/a"},
		"--cluster must be PROVIDER/NAME": {"--server=127.0.0.1:1", "--cluster=a"},
		"speaks gRPC, not REST":           {"--server=https://127.0.0.1:1", "--cluster=aws/a"},
		`"Berth" is no namespace`:         {"--server=127.0.0.1:1", "--cluster=aws/a", "--namespace=Berth"},
		"holds no PEM certificate":        {"--server=127.0.0.1:1", "--cluster=aws/a", "--ca-file", berthtest.WriteFile(t, "ca.crt", "")},
	} {
		text, err := printManifest(args...)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, text)
	}
}
