package client

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	berthv1 "github.com/berth-io/berth/gen/go/berth/v1"
)

// Each of these joins the RPC's streaming form, and falls back on the plain one for a server
// that is too old to have it.

// RenderConfig renders files. The answer may be of any size.
func (c *Client) RenderConfig(ctx context.Context, request *berthv1.RenderConfigRequest, options ...grpc.CallOption) (*berthv1.RenderConfigResponse, error) {
	whole, err := joinParts(ctx, c.retry, c.StreamRenderConfig, &berthv1.StreamRenderConfigRequest{Request: request},
		options, (*berthv1.StreamRenderConfigResponse).GetPart)
	if status.Code(err) == codes.Unimplemented {
		return c.ConfigRenderClient.RenderConfig(ctx, request, options...)
	}
	if err == nil {
		whole.Files = joinFiles(whole.GetFiles(), joinRenderedFile)
	}
	return whole, err
}

// GetPublished returns a set's published files. The answer may be of any size.
func (c *Client) GetPublished(ctx context.Context, request *berthv1.GetPublishedRequest, options ...grpc.CallOption) (*berthv1.GetPublishedResponse, error) {
	streamed := &berthv1.StreamPublishedRequest{
		Name: request.GetName(), Version: request.GetVersion(), As: request.GetAs(), Namespace: request.GetNamespace(),
		AllowStale: request.GetAllowStale(),
	}
	whole, err := joinParts(ctx, c.retry, c.StreamPublished, streamed, options, (*berthv1.StreamPublishedResponse).GetPart)
	if status.Code(err) == codes.Unimplemented {
		return c.ConfigRenderClient.GetPublished(ctx, request, options...)
	}
	if err == nil {
		whole.Files = joinFiles(whole.GetFiles(), joinRenderedFile)
	}
	return whole, err
}

// GetConfigSet returns a config set. The answer may be of any size.
func (c *Client) GetConfigSet(ctx context.Context, request *berthv1.GetConfigSetRequest, options ...grpc.CallOption) (*berthv1.GetConfigSetResponse, error) {
	var revision int64
	streamed := &berthv1.StreamConfigSetRequest{Name: request.GetName(), AllowStale: request.GetAllowStale()}
	set, err := joinParts(ctx, c.retry, c.StreamConfigSet, streamed, options, func(r *berthv1.StreamConfigSetResponse) *berthv1.ConfigSet {
		revision = r.GetPart().GetRevision()
		return r.GetPart().GetConfigSet()
	})
	if status.Code(err) == codes.Unimplemented {
		return c.ConfigRenderClient.GetConfigSet(ctx, request, options...)
	}
	if err != nil {
		return nil, err
	}
	set.Files = joinFiles(set.GetFiles(), joinConfigFile)
	return &berthv1.GetConfigSetResponse{ConfigSet: set, Revision: revision}, nil
}

// joinFiles makes one file of each run of pieces that have the same name.
func joinFiles[F interface{ GetName() string }](pieces []F, join func([]F) F) []F {
	var files []F
	for len(pieces) > 0 {
		n := 1
		for n < len(pieces) && pieces[n].GetName() == pieces[0].GetName() {
			n++
		}
		files, pieces = append(files, join(pieces[:n])), pieces[n:]
	}
	return files
}

func joinRenderedFile(pieces []*berthv1.RenderedFile) *berthv1.RenderedFile {
	if text, data := joinContent(pieces); data != nil {
		pieces[0].Content = &berthv1.RenderedFile_Data{Data: data}
	} else if text != "" {
		pieces[0].Content = &berthv1.RenderedFile_Text{Text: text}
	}
	return pieces[0]
}

func joinConfigFile(pieces []*berthv1.ConfigFile) *berthv1.ConfigFile {
	var file *berthv1.ConfigFile
	var bases, schemas []*berthv1.File
	inFolder := map[string][]*berthv1.File{}
	for _, piece := range pieces {
		for _, part := range folderOf(piece).GetFiles() {
			inFolder[part.GetName()] = append(inFolder[part.GetName()], part)
		}
		file, bases, schemas = joined(file, piece), append(bases, piece.GetBase()), append(schemas, piece.GetSchema())
	}
	setContent(file.GetBase(), bases)
	setContent(file.GetSchema(), schemas)
	for _, whole := range folderOf(file).GetFiles() {
		setContent(whole, inFolder[whole.GetName()])
	}
	return file
}

func folderOf(file *berthv1.ConfigFile) *berthv1.Folder {
	return cmp.Or(file.GetChart(), file.GetManifests())
}

func setContent(file *berthv1.File, pieces []*berthv1.File) {
	if text, data := joinContent(pieces); data != nil {
		file.Content = &berthv1.File_Data{Data: data}
	} else if text != "" {
		file.Content = &berthv1.File_Text{Text: text}
	}
}

type textOrData interface {
	GetText() string
	GetData() []byte
}

func joinContent[F textOrData](pieces []F) (string, []byte) {
	texts, data := make([]string, len(pieces)), make([][]byte, len(pieces))
	for i, piece := range pieces {
		texts[i], data[i] = piece.GetText(), piece.GetData()
	}
	return strings.Join(texts, ""), slices.Concat(data...)
}
