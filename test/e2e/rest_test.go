//go:build unix

package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

const nodeRoute = "/v1/deployments/{deployment}/nodes/{node}"

// routes are written out, rather than read from the gateway's, because they are a promise.
var routes = map[string]string{
	"Apply":           "POST /v1/resources:apply",
	"ListEvents":      "GET /v1/events",
	"ImportClusters":  "POST /v1/clusters:import",
	"UpdateCluster":   "PATCH /v1/clusters/{provider}/{name}",
	"DeleteCluster":   "DELETE /v1/clusters/{provider}/{name}",
	"GetCluster":      "GET /v1/clusters/{provider}/{name}",
	"ListClusters":    "GET /v1/clusters",
	"ResolveIntent":   "POST /v1/intents/{name}:resolve",
	"CommitIntent":    "POST /v1/intents/{name}:commit",
	"GetPlacement":    "GET /v1/intents/{name}/placement",
	"GetProperty":     "GET " + nodeRoute + "/properties/{name}",
	"GetAttribute":    "GET " + nodeRoute + "/attributes/{name}",
	"ListHostedNodes": "GET " + nodeRoute + "/hosted",
	"ListInstances":   "GET " + nodeRoute + "/instances",
	"UpdateInstance":  "PATCH " + nodeRoute + "/instances/{instance}",
	"ScaleNode":       "POST " + nodeRoute + ":scale",
	"PutOverrides":    "PUT /v1/overrides/{name}",
	"DeleteOverrides": "DELETE /v1/overrides/{name}",
	"RenderConfig":    "POST /v1/configsets/{name}:render",
	"SyncConfigSet":   "POST /v1/configsets/{name}:sync",
	"GetConfigStatus": "GET /v1/configsets/{name}/status",
	"GetPublished":    "GET /v1/configsets/{name}/published",
}

// restConn makes the generated clients speak REST to the server at a HOST:PORT.
type restConn string

func (restConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.ErrUnsupported
}

func (c restConn) Invoke(ctx context.Context, method string, in, out any, _ ...grpc.CallOption) error {
	request, err := c.request(ctx, routes[path.Base(method)], proto.Clone(in.(proto.Message)))
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	request.Close = true // a connection would not outlive a kill
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusOK {
		return protojson.Unmarshal(body, out.(proto.Message))
	}
	var failure statuspb.Status
	if err := protojson.Unmarshal(body, &failure); err != nil || failure.GetCode() == 0 {
		return fmt.Errorf("%s: %s", response.Status, body)
	}
	return status.ErrorProto(&failure)
}

// request moves the fields of message into the path, and then into the query or the body.
func (c restConn) request(ctx context.Context, route string, message proto.Message) (*http.Request, error) {
	verb, target, ok := strings.Cut(route, " ")
	if !ok {
		return nil, errors.New("it is not among the test's routes")
	}
	fields, query := message.ProtoReflect(), url.Values{}
	fields.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if slot := "{" + field.JSONName() + "}"; strings.Contains(target, slot) {
			target = strings.Replace(target, slot, url.PathEscape(value.String()), 1)
			fields.Clear(field)
		} else {
			query.Set(field.JSONName(), value.String())
		}
		return true
	})
	target = "http://" + string(c) + target
	if verb == http.MethodGet || verb == http.MethodDelete {
		return http.NewRequestWithContext(ctx, verb, target+"?"+query.Encode(), nil)
	}
	body, err := protojson.Marshal(message)
	if err != nil {
		return nil, err
	}
	return http.NewRequestWithContext(ctx, verb, target, bytes.NewReader(body))
}
