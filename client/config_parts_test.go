package client_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/berth-io/berth/client"
	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
	"github.com/berth-io/berth/internal/berthtest"
	"github.com/berth-io/berth/server"
)

func textFile(text string) *berthv1.File {
	return &berthv1.File{Content: &berthv1.File_Text{Text: text}}
}

func TestLargeConfigSetsComeWholeInSmallMessages(t *testing.T) {
	s, ctx := berthtest.Start(t, server.Config{}), t.Context()
	api, err := client.New(client.Config{Address: s.Addr.GRPC})
	require.NoError(t, err)
	defer api.Close()
	files := []*berthv1.ConfigFile{
		{Name: "binary.txt", Base: &berthv1.File{Name: "b.txt", Content: &berthv1.File_Data{Data: []byte(strings.Repeat("\xff\x01\x02", 900_000))}}},
		{Name: "empty.txt", Base: textFile("")},
		{Name: "wide.json", Base: textFile(`"x` + strings.Repeat("€", 1_500_000) + `"`), Schema: textFile(`{"type": "string"}`), Sensitive: []string{""}},
	}
	files = append(files, &berthv1.ConfigFile{Name: "chart.yaml", Keep: []string{"token"}, Chart: &berthv1.Folder{Files: []*berthv1.File{
		{Name: "Chart.yaml", Content: &berthv1.File_Text{Text: "{apiVersion: v2, name: c, version: 1.0.0}"}},
		{Name: "empty", Content: &berthv1.File_Text{}},
		{Name: "large", Content: &berthv1.File_Text{Text: strings.Repeat("€", 1_000_000)}},
	}}})
	for i := range 6 {
		files = append(files, &berthv1.ConfigFile{Name: fmt.Sprint(i, ".txt"), Base: textFile(strings.Repeat(fmt.Sprint(i), 800_000))})
	}
	_, err = api.PutConfigSet(ctx, &berthv1.PutConfigSetRequest{Name: "big", Files: files})
	require.NoError(t, err)
	_, err = api.SyncConfigSet(ctx, &berthv1.SyncConfigSetRequest{Name: "big"})
	require.NoError(t, err)

	sameAsPlain(t, api.GetConfigSet, api.ConfigRenderClient.GetConfigSet, &berthv1.GetConfigSetRequest{Name: "big"})
	sameAsPlain(t, api.RenderConfig, api.ConfigRenderClient.RenderConfig, &berthv1.RenderConfigRequest{Name: "big"})
	sameAsPlain(t, api.GetPublished, api.ConfigRenderClient.GetPublished, &berthv1.GetPublishedRequest{Name: "big"})

	for path, method := range map[string]string{":stream": http.MethodGet, "/published:stream": http.MethodGet, ":streamRender": http.MethodPost} {
		code, body := s.REST(t, method, "/v1/configsets/big"+path, "")
		assert.Equal(t, http.StatusOK, code, path)
		assert.Greater(t, strings.Count(body, `"part"`), 10, path)
	}
}

// sameAsPlain requires that a joined answer arrives where the plain one is too large, and equals it.
func sameAsPlain[Q, R proto.Message](t *testing.T, joined, plain func(context.Context, Q, ...grpc.CallOption) (R, error), request Q) {
	t.Helper()
	small := grpc.MaxCallRecvMsgSize(2 << 20)
	_, err := plain(t.Context(), request, small)
	require.Equal(t, codes.ResourceExhausted, status.Code(err))
	want, err := plain(t.Context(), request)
	require.NoError(t, err)
	got, err := joined(t.Context(), request, small)
	require.NoError(t, err)
	assert.True(t, proto.Equal(want, got), "the answers to a %T differ", request)
}

// plainOnlyServer is a server from before the streaming forms.
type plainOnlyServer struct {
	berthv1.UnimplementedConfigRenderServer
}

func (plainOnlyServer) RenderConfig(context.Context, *berthv1.RenderConfigRequest) (*berthv1.RenderConfigResponse, error) {
	return &berthv1.RenderConfigResponse{Revision: 1}, nil
}

func (plainOnlyServer) GetPublished(context.Context, *berthv1.GetPublishedRequest) (*berthv1.GetPublishedResponse, error) {
	return &berthv1.GetPublishedResponse{Revision: 2}, nil
}

func (plainOnlyServer) GetConfigSet(context.Context, *berthv1.GetConfigSetRequest) (*berthv1.GetConfigSetResponse, error) {
	return &berthv1.GetConfigSetResponse{Revision: 3}, nil
}

func TestConfigCallsReachAServerWithoutStreamingForms(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	old := grpc.NewServer()
	berthv1.RegisterConfigRenderServer(old, plainOnlyServer{})
	go func() { _ = old.Serve(listener) }()
	defer old.Stop()
	api, err := client.New(client.Config{Address: listener.Addr().String()})
	require.NoError(t, err)
	defer api.Close()

	rendered, err := api.RenderConfig(t.Context(), &berthv1.RenderConfigRequest{})
	require.NoError(t, err)
	published, err := api.GetPublished(t.Context(), &berthv1.GetPublishedRequest{})
	require.NoError(t, err)
	set, err := api.GetConfigSet(t.Context(), &berthv1.GetConfigSetRequest{})
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2, 3}, []int64{rendered.GetRevision(), published.GetRevision(), set.GetRevision()})
}
