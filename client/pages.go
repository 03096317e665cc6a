package client

import (
	"context"
	"iter"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// PageRequest is the request of a paged RPC.
type PageRequest interface {
	proto.Message
	GetPageToken() string
}

// Page is the response of a paged RPC.
type Page interface {
	proto.Message
	GetNextPageToken() string
}

// Pages calls a paged method, such as [Client]'s ListClusters, until it has
// yielded the last page or an error. It leaves request as it is.
func Pages[Q PageRequest, P Page](ctx context.Context,
	list func(context.Context, Q, ...grpc.CallOption) (P, error), request Q,
) iter.Seq2[P, error] {
	return func(yield func(P, error) bool) {
		for next := request; ; {
			page, err := list(ctx, next)
			token := page.GetNextPageToken()
			if !yield(page, err) || err != nil || token == "" {
				return
			}
			next = withField(request, request.ProtoReflect().Descriptor().Fields().ByName("page_token"), token)
		}
	}
}

// AllPages joins the pages of a list into one response. Later pages may be from
// later revisions; the response has the first page's, which is the one to watch from.
func AllPages[Q PageRequest, P Page](ctx context.Context,
	list func(context.Context, Q, ...grpc.CallOption) (P, error), request Q,
) (P, error) {
	var whole, none P
	for page, err := range Pages(ctx, list, request) {
		if err != nil {
			return none, err
		}
		whole = joined(whole, page)
	}
	message := whole.ProtoReflect()
	message.Clear(message.Descriptor().Fields().ByName("next_page_token"))
	return whole, nil
}

// joined appends part's lists to whole's, which is nil before the first part.
// The other fields keep the first value that they were given.
func joined[M proto.Message](whole, part M) M {
	to := whole.ProtoReflect()
	if !to.IsValid() {
		return part
	}
	part.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if field.IsList() {
			list, more := to.Mutable(field).List(), value.List()
			for i := range more.Len() {
				list.Append(more.Get(i))
			}
		} else if !to.Has(field) {
			to.Set(field, value)
		}
		return true
	})
	return whole
}
