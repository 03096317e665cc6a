package server_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/berth-io/berth/server"
)

// cappedServer is a berth serve process with the default limits and a cap on its memory.
type cappedServer struct {
	process *exec.Cmd
	conn    *grpc.ClientConn
	http    string
}

func startCapped(b *testing.B, binary string, capMiB int) *cappedServer {
	b.Helper()
	script := fmt.Sprintf(`ulimit -d %d && exec "$0" serve --storage memory --grpc 127.0.0.1:0 --http 127.0.0.1:0 --log-level info`, capMiB<<10)
	s := &cappedServer{process: exec.CommandContext(b.Context(), "sh", "-c", script, binary)}
	stderr, err := s.process.StderrPipe()
	require.NoError(b, err)
	require.NoError(b, s.process.Start())
	listening := regexp.MustCompile(`grpc=(\S+) http=(\S+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if addr := listening.FindStringSubmatch(lines.Text()); addr != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			s.http = "http://" + addr[2]
			s.conn, err = grpc.NewClient("passthrough:///"+addr[1], grpc.WithTransportCredentials(insecure.NewCredentials()))
			require.NoError(b, err)
			return s
		}
	}
	require.Fail(b, "the server did not start")
	return nil
}

// stop ends the server, and returns the most memory that it held, in MiB.
func (s *cappedServer) stop() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	_ = s.conn.Close()
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	figure, _, _ := strings.Cut(rest, "kB")
	kiB, _ := strconv.ParseFloat(strings.TrimSpace(figure), 64)
	return kiB / 1024
}

type cappedKey struct{}

func restAttempt(path, body string) attempt {
	return func(ctx context.Context, _ *grpc.ClientConn) error {
		s, _ := ctx.Value(cappedKey{}).(*cappedServer)
		// With no length given, the server has to read up to the limit.
		req, err := http.NewRequestWithContext(ctx, http.MethodPut, s.http+path, io.MultiReader(strings.NewReader(body)))
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer func() { _ = resp.Body.Close() }()
		if resp.StatusCode == http.StatusRequestEntityTooLarge {
			return status.Error(codes.ResourceExhausted, resp.Status)
		}
		return fmt.Errorf("got %s", resp.Status)
	}
}

// aliasBomb has keys a0 to a11, each a list of ten of the one before.
func aliasBomb(indent string) string {
	text := indent + "a0: &a0 [x]\n"
	for i := range 11 {
		text += fmt.Sprintf("%sa%d: &a%[2]d [%s]\n", indent, i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	return text
}

// BenchmarkLimits gives the time and the peak memory of a fresh server that is sent one input.
// Run it with -benchtime 1x. An input past a limit on size, nesting or values must be refused
// under a cap of 512 MiB; one past a count is measured beside the largest that is allowed.
func BenchmarkLimits(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "berth")
	out, err := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../cmd/berth").CombinedOutput()
	require.NoError(b, err, "%s", out)
	measure := func(name string, capMiB int, want codes.Code, input func() attempt) {
		b.Run(name, func(b *testing.B) {
			send, peak, cpu := input(), 0.0, time.Duration(0)
			for b.Loop() {
				b.StopTimer()
				s := startCapped(b, binary, capMiB)
				b.StartTimer()
				err := send(context.WithValue(b.Context(), cappedKey{}, s), s.conn)
				b.StopTimer()
				if peak = max(peak, s.stop()); status.Code(err) != want {
					b.Fatalf("got %.300v, want %v", err, want)
				}
				cpu += s.process.ProcessState.UserTime() + s.process.ProcessState.SystemTime()
				b.StartTimer()
			}
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(cpu.Seconds()/float64(b.N), "server-cpu-s/op")
		})
	}
	l := server.DefaultConfig().Limits
	for _, c := range refusedAtOnce(l) {
		measure(c.name, 512, codes.ResourceExhausted, c.input)
	}
	for _, c := range []struct {
		name  string
		most  int
		input func(int) attempt
	}{
		{"clusters", l.Clusters, func(n int) attempt { return importOf("csv", clusterRows(n)) }},
		{"nodes", l.Nodes, func(n int) attempt { return deploymentOf(computeNodes(n)) }},
		{"instances", l.Instances, func(n int) attempt { return inTurn(deploymentOf(scalableNode(1)), scalingTo(n)) }},
	} {
		measure(c.name+"/allowed", 4096, codes.OK, func() attempt { return c.input(c.most) })
		measure(c.name+"/refused", 4096, codes.ResourceExhausted, func() attempt { return c.input(c.most + 1) })
	}
}

type namedInput struct {
	name  string
	input func() attempt
}

func refusedAtOnce(l server.Limits) []namedInput {
	// The inputs that are deep or have many values fill a request.
	full := l.RequestBytes - 1000
	ones := func(separator string) string { return strings.Repeat("1"+separator, full/2) + "1" }
	return []namedInput{
		{"request/gRPC", func() attempt { return requestOfSize(l.RequestBytes + 1) }},
		{"request/gRPC-twice", func() attempt { return requestOfSize(2 * l.RequestBytes) }},
		{"request/REST", func() attempt { return restAttempt("/v1/clusters/p/a", strings.Repeat(" ", l.RequestBytes+1)) }},
		{"unpacked/CSAR", func() attempt { return csarOf(l.UnpackedBytes + 1) }},
		{"unpacked/aliases", func() attempt {
			return renderOf("a.yaml", "a: &a "+strings.Repeat("x", 1<<20)+"\nb:\n"+strings.Repeat("- *a\n", 1000))
		}},
		{"depth/JSON", func() attempt { return renderOf("a.json", nested(full/2, "[", "", "]")) }},
		{"depth/YAML", func() attempt { return renderOf("a.yaml", "a: "+nested(full/2, "[", "", "]")) }},
		{"depth/YAML-block", func() attempt { return renderOf("a.yaml", strings.Repeat("- ", 1<<20)+"1") }},
		{"depth/YSON", func() attempt { return renderOf("a.yson", nested(full/2, "[", "", "]")) }},
		{"depth/TOML", func() attempt { return renderOf("a.toml", "a = "+nested(full/2, "[", "", "]")) }},
		{"depth/TOML-keys", func() attempt { return renderOf("a.toml", ones(".")+" = 1") }},
		{"depth/template", func() attempt { return deploymentOf(limitsHeader + "a: " + nested(full/2, "[", "", "]")) }},
		{"depth/Struct", func() attempt { return deepVars(4000) }},
		{"depth/REST", func() attempt { return restAttempt("/v1/intents/i", `{"intent":`+nested(full/2, "[", "", "]")+"}") }},
		{"aliases/config", func() attempt { return renderOf("a.yaml", aliasBomb("")) }},
		{"aliases/template", func() attempt { return deploymentOf(computeNodes(1) + "dsl_definitions:\n" + aliasBomb("  ")) }},
		{"aliases/inventory", func() attempt { return importOf("yaml", "- provider: p\n  name: a\n  vars:\n"+aliasBomb("    ")) }},
		{"aliases/intent", func() attempt { return intentOf(aliasBomb("")) }},
		{"values/JSON", func() attempt { return renderOf("a.json", "["+ones(",")+"]") }},
		{"values/YAML", func() attempt { return renderOf("a.yaml", "a: ["+ones(",")+"]") }},
		{"values/YAML-block", func() attempt { return renderOf("a.yaml", strings.Repeat("- 1\n", l.Values)) }},
		{"values/YAML-escapes", func() attempt {
			return renderOf("a.yaml", strings.Repeat(`- ["\t",`+strings.Repeat("1,", 100)+"]\n", l.Values/100))
		}},
		{"values/YSON", func() attempt { return renderOf("a.yson", "["+ones(";")+"]") }},
		{"values/TOML", func() attempt { return renderOf("a.toml", "a = ["+ones(",")+"]") }},
		{"values/template", func() attempt { return deploymentOf(limitsHeader + "a: [" + ones(",") + "]") }},
		{"values/CSV", func() attempt { return importOf("csv", "provider,name\n"+ones(",")) }},
		{"values/Struct", func() attempt {
			return varsOf(structpb.NewListValue(&structpb.ListValue{Values: slices.Repeat([]*structpb.Value{structpb.NewNullValue()}, l.Values+1)}))
		}},
		{"values/REST", func() attempt { return restAttempt("/v1/intents/i", `{"intent":[`+ones(",")+"]}") }},
	}
}
