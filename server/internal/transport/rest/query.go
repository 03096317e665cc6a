package rest

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/berth-io/berth/server/internal/api/rpcerror"
	"github.com/berth-io/berth/server/internal/problem"
)

// The query is checked as the gateway makes its call: only then is the request's type known.

func checkUnary(ctx context.Context, method string, req, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
	if err := exchangeOf(ctx).checkQuery(req); err != nil {
		return err
	}
	return invoke(ctx, method, req, reply, conn, opts...)
}

func checkStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	x := exchangeOf(ctx)
	if desc.ClientStreams {
		x.body.messages = json.NewDecoder(x.body)
	}
	stream, err := open(ctx, desc, conn, method, opts...)
	if err != nil {
		return nil, err
	}
	return &checkedStream{ClientStream: stream, exchange: x, serverStreams: desc.ServerStreams}, nil
}

type checkedStream struct {
	grpc.ClientStream
	exchange      *exchange
	serverStreams bool
}

func (s *checkedStream) SendMsg(req any) error {
	if err := s.exchange.checkQuery(req); err != nil {
		return err
	}
	return s.ClientStream.SendMsg(req)
}

// Header returns the error of a stream that fails before it starts. The gateway asks for the header
// first, and only an error from there reaches handleError and gets a plain route's status and body.
func (s *checkedStream) Header() (metadata.MD, error) {
	header, err := s.ClientStream.Header()
	if header != nil || err != nil || !s.serverStreams {
		return header, err
	}
	// With no header the stream has ended, so this reads its status and no message.
	if err := s.RecvMsg(&emptypb.Empty{}); !errors.Is(err, io.EOF) {
		return nil, err
	}
	return metadata.MD{}, nil
}

func (x *exchange) checkQuery(req any) error {
	message, ok := req.(proto.Message)
	if !ok || len(x.query) == 0 {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(x.query)) {
		if err := x.checkParameter(key, message.ProtoReflect().Descriptor()); err != nil {
			return rpcerror.Status(err).Err()
		}
	}
	return nil
}

// checkParameter accepts the forms that the gateway reads: field, field.field and field[key].
func (x *exchange) checkParameter(key string, message protoreflect.MessageDescriptor) error {
	name, _, _ := strings.Cut(key, "[")
	var path []string
	for step := range strings.SplitSeq(name, ".") {
		field := fieldNamed(message, step)
		if field == nil {
			return problem.BadRequest("unknown query parameter %q%s", key, problem.DidYouMean(step, jsonNames(message)))
		}
		path, message = append(path, string(field.Name())), field.Message()
	}
	if _, taken := x.pathParams[strings.Join(path, ".")]; taken {
		return problem.BadRequest("%q is given by the path, and cannot be a query parameter too", key)
	}
	return nil
}

func fieldNamed(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if message == nil {
		return nil
	}
	if field := message.Fields().ByJSONName(name); field != nil {
		return field
	}
	return message.Fields().ByName(protoreflect.Name(name))
}

func jsonNames(message protoreflect.MessageDescriptor) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; message != nil && i < message.Fields().Len(); i++ {
			if !yield(message.Fields().Get(i).JSONName()) {
				return
			}
		}
	}
}

func firstKey(query url.Values) string { return slices.Min(slices.Collect(maps.Keys(query))) }
