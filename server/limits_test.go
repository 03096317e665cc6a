package server_test

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

// attempt is a request that is ready to send.
type attempt func(context.Context, *grpc.ClientConn) error

func attemptOf(method string, req proto.Message) attempt {
	// Encoding req now, as the unknown fields of an empty message, keeps that out of a benchmark.
	encoded, err := proto.Marshal(req)
	ready := &emptypb.Empty{}
	ready.ProtoReflect().SetUnknown(encoded)
	return func(ctx context.Context, conn *grpc.ClientConn) error {
		if err != nil {
			return err
		}
		return conn.Invoke(ctx, method, ready, &emptypb.Empty{}, grpc.MaxCallRecvMsgSize(1<<30))
	}
}

func textFile(name, text string) *berthv1.File {
	return &berthv1.File{Name: name, Content: &berthv1.File_Text{Text: text}}
}

func renderOf(name, base string) attempt {
	return attemptOf(berthv1.ConfigRender_RenderConfig_FullMethodName, &berthv1.RenderConfigRequest{
		Files: []*berthv1.ConfigFile{{Name: name, Base: textFile(name, base)}},
	})
}

func importOf(format, document string) attempt {
	return attemptOf(berthv1.Inventory_ImportClusters_FullMethodName, &berthv1.ImportClustersRequest{Format: format, Document: document})
}

func intentOf(text string) attempt {
	return attemptOf(berthv1.IntentResolver_PutIntent_FullMethodName, &berthv1.PutIntentRequest{Name: "i", File: textFile("i.yaml", text)})
}

func deploymentOf(template string) attempt {
	return attemptOf(berthv1.TopologyQuery_PutDeployment_FullMethodName, &berthv1.PutDeploymentRequest{Id: "d", Template: template})
}

const limitsHeader = "tosca_definitions_version: tosca_simple_yaml_1_3\n"

// numbered repeats format for each number from 0 to n-1.
func numbered(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func nested(depth int, open, inner, shut string) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
}

func computeNodes(n int) string {
	return limitsHeader + "topology_template:\n  node_templates:\n" + numbered(n, "    n%d: {type: tosca.nodes.Compute}\n")
}

func scalableNode(instances int) string {
	return computeNodes(0) + fmt.Sprintf("    n: {type: tosca.nodes.Compute, capabilities: {scalable: {properties: "+
		"{min_instances: 1, max_instances: 2000000000, default_instances: %d}}}}\n", instances)
}

func clusterRows(n int) string { return "provider,name\n" + numbered(n, "p,c%d\n") }

// csarOf holds one template of the given size.
func csarOf(size int) attempt {
	var archive bytes.Buffer
	zipped := zip.NewWriter(&archive)
	w, _ := zipped.Create("main.yaml")
	template := computeNodes(1)
	_, _ = io.WriteString(w, template)
	for line, left := bytes.Repeat([]byte("\n"), 1<<20), size-len(template); left > 0; left -= len(line) {
		_, _ = w.Write(line[:min(left, len(line))])
	}
	_ = zipped.Close()
	return attemptOf(berthv1.TopologyQuery_PutDeployment_FullMethodName, &berthv1.PutDeploymentRequest{Id: "d", Csar: archive.Bytes()})
}

// requestOfSize is a valid request of exactly size bytes.
func requestOfSize(size int) attempt {
	req := &berthv1.ImportClustersRequest{Format: "yaml", Document: "- {provider: p, name: a}\n#" + strings.Repeat(" ", size)}
	for proto.Size(req) > size {
		req.Document = req.Document[:len(req.Document)-1]
	}
	return attemptOf(berthv1.Inventory_ImportClusters_FullMethodName, req)
}

func varsOf(v *structpb.Value) attempt {
	return attemptOf(berthv1.Inventory_PutCluster_FullMethodName, &berthv1.PutClusterRequest{
		Provider: "p", Name: "a", Vars: &structpb.Struct{Fields: map[string]*structpb.Value{"a": v}},
	})
}

func deepVars(depth int) attempt {
	v := structpb.NewNullValue()
	for range depth - 1 {
		v = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{v}})
	}
	return varsOf(v)
}

func inTurn(attempts ...attempt) attempt {
	return func(ctx context.Context, conn *grpc.ClientConn) error {
		for _, a := range attempts {
			if err := a(ctx, conn); err != nil {
				return err
			}
		}
		return nil
	}
}

func scalingTo(n int) attempt {
	return attemptOf(berthv1.TopologyQuery_ScaleNode_FullMethodName, &berthv1.ScaleNodeRequest{Deployment: "d", Node: "n", Count: new(int32(n))})
}

func applyOfClusters(n int) attempt {
	req := &berthv1.ApplyRequest{}
	for i := range n {
		req.Resources = append(req.Resources, &berthv1.Resource{
			Kind: &berthv1.Resource_Cluster{Cluster: &berthv1.Cluster{Provider: "p", Name: fmt.Sprint("c", i)}},
		})
	}
	return attemptOf(berthv1.Admin_Apply_FullMethodName, req)
}

func TestEachLimitAllowsItsValueAndRefusesOneMore(t *testing.T) {
	t.Parallel()
	const n = 1000
	// Each function makes an input that has exactly n of what the limit counts.
	for _, limit := range []struct {
		flag   string
		limits server.Limits
		inputs map[string]func(n int) attempt
	}{
		{"--max-request-bytes", server.Limits{RequestBytes: n}, map[string]func(int) attempt{"gRPC": requestOfSize}},
		{"--max-unpacked-bytes", server.Limits{UnpackedBytes: n}, map[string]func(int) attempt{"CSAR": csarOf}},
		{"--max-depth", server.Limits{Depth: n}, map[string]func(int) attempt{
			"JSON":   func(n int) attempt { return renderOf("a.json", nested(n, `{"a":`, "1", "}")) },
			"YAML":   func(n int) attempt { return renderOf("a.yaml", nested(n, "{a: ", "1", "}")) },
			"YSON":   func(n int) attempt { return renderOf("a.yson", nested(n, "{a=", "1", "}")) },
			"TOML":   func(n int) attempt { return renderOf("a.toml", "a = "+nested(n-1, "[", "1", "]")) },
			"Struct": deepVars,
			"template": func(n int) attempt {
				return deploymentOf(computeNodes(1) + "dsl_definitions: " + nested(n-1, "{a: ", "1", "}"))
			},
		}},
		{"--max-values", server.Limits{Values: n}, map[string]func(int) attempt{
			"JSON": func(n int) attempt { return renderOf("a.json", `{"a": [`+strings.Repeat("1,", n-3)+"1]}") },
			"YAML": func(n int) attempt { return renderOf("a.yaml", "a:\n"+strings.Repeat("- 1\n", n-2)) },
			"YSON": func(n int) attempt { return renderOf("a.yson", "{a=["+strings.Repeat("1;", n-2)+"]}") },
			"TOML": func(n int) attempt { return renderOf("a.toml", "a = ["+strings.Repeat("1,", n-2)+"]") },
			"aliases": func(n int) attempt {
				return renderOf("a.yaml", "a:\n- &x [1, 1, 1, 1]\n"+strings.Repeat("- *x\n", 100)+strings.Repeat("- 1\n", n-507))
			},
		}},
		{"--max-clusters", server.Limits{Clusters: n}, map[string]func(int) attempt{
			"import": func(n int) attempt { return importOf("csv", clusterRows(n)) },
			"put":    func(n int) attempt { return inTurn(importOf("csv", clusterRows(n-1)), varsOf(structpb.NewNullValue())) },
			"apply":  applyOfClusters,
		}},
		{"--max-nodes", server.Limits{Nodes: n}, map[string]func(int) attempt{
			"template": func(n int) attempt { return deploymentOf(computeNodes(n)) },
		}},
		{"--max-instances", server.Limits{Instances: n}, map[string]func(int) attempt{
			"template": func(n int) attempt { return deploymentOf(scalableNode(n)) },
			"scale":    func(n int) attempt { return inTurn(deploymentOf(scalableNode(1)), scalingTo(n)) },
		}},
	} {
		for name, input := range limit.inputs {
			t.Run(limit.flag[2:]+"/"+name, func(t *testing.T) {
				assert.NoError(t, input(n)(t.Context(), berthtest.Start(t, server.Config{Limits: limit.limits}).Conn), "at the limit")
				err := input(n+1)(t.Context(), berthtest.Start(t, server.Config{Limits: limit.limits}).Conn)
				berthtest.WantError(t, err, codes.ResourceExhausted, "LIMIT_EXCEEDED", limit.flag, "1000")
			})
		}
	}
}

func TestRESTBodiesAreLimited(t *testing.T) {
	s := berthtest.Start(t, server.Config{Limits: server.Limits{RequestBytes: 1000, Depth: 10, Values: 100}})
	padded := func(size int) string { return "{" + strings.Repeat(" ", size-2) + "}" }
	for body, flag := range map[string]string{
		padded(1000): "", padded(1001): "--max-request-bytes", padded(100_000): "--max-request-bytes",
		`{"vars":` + nested(10, `{"a":`, "1", "}") + "}":        "",
		`{"vars":` + nested(11, `{"a":`, "1", "}") + "}":        "--max-depth",
		`{"vars":` + nested(100, `{"a":`, "1", "}") + "}":       "--max-depth",
		`{"vars": {"a": [` + strings.Repeat("1,", 200) + "1]}}": "--max-values",
	} {
		// A reader of unknown length is sent in chunks.
		for _, r := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} {
			code, answer := berthtest.Do(t, http.DefaultClient, (&visitor{url: "http://" + s.Addr.HTTP}).request(t, "PUT", "/v1/clusters/p/a", r))
			want := http.StatusOK
			if flag != "" {
				want = http.StatusRequestEntityTooLarge
			}
			assert.Equal(t, want, code, "%d bytes, %.30q", len(body), body)
			assert.Contains(t, answer, flag, "%d bytes, %.30q", len(body), body)
		}
	}
	err := requestOfSize(100_000)(t.Context(), s.Conn)
	assert.Equal(t, codes.ResourceExhausted, status.Code(err), "far past the limit, over gRPC")
}
