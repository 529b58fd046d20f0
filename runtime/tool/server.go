package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"chainwhisper/runtime/fault"
	"chainwhisper/runtime/secret/leak"
	"chainwhisper/runtime/version"
)

const maxPromptArgument = 2000

// Server is one MCP server.
type Server struct {
	Name         string
	Instructions string
	Tools        []Tool
	Resources    []Resource
	Prompts      []Prompt
	// Simulated labels every result.
	Simulated bool
	// Bind, if set, is given a copy of the server before each tool call and resource read. It is the
	// place to resolve the network once, and to set Simulated and the same Tools and Resources,
	// bound to that network. An error refuses the call.
	Bind func(*Server) error
}

// Resource is a JSON document that a client can read.
type Resource struct {
	URI, Name, Description string
	// Read returns the value to write as JSON.
	Read func() any
}

// Prompt is one user message made from one required argument.
type Prompt struct {
	Name, Description             string
	Argument, ArgumentDescription string
	Text                          func(argument string) string
}

func (s Server) build() (*server.MCPServer, error) {
	core := server.NewMCPServer(s.Name, version.Number,
		server.WithInstructions(s.Instructions),
		server.WithToolCapabilities(false),
		server.WithResourceCapabilities(false, false),
		server.WithPromptCapabilities(false),
	)
	for i, t := range s.Tools {
		listing, err := t.listing()
		if err != nil {
			return nil, fmt.Errorf("describe %s: %w", t.Name, err)
		}
		core.AddTool(listing, s.toolHandler(i))
	}
	for i, r := range s.Resources {
		core.AddResource(mcp.NewResource(r.URI, r.Name,
			mcp.WithResourceDescription(r.Description), mcp.WithMIMEType("application/json")), s.resourceHandler(i))
	}
	for _, p := range s.Prompts {
		core.AddPrompt(mcp.NewPrompt(p.Name, mcp.WithPromptDescription(p.Description),
			mcp.WithArgument(p.Argument, mcp.ArgumentDescription(p.ArgumentDescription), mcp.RequiredArgument())), p.handle)
	}
	return core, nil
}

func (t Tool) listing() (mcp.Tool, error) {
	input, inputErr := json.Marshal(t.InputSchema())
	output, outputErr := t.OutputSchema()
	return mcp.Tool{
		Name: t.Name, Description: t.Description, RawInputSchema: input, RawOutputSchema: output,
		Annotations: mcp.ToolAnnotation{
			ReadOnlyHint: &t.Hints.ReadOnly, DestructiveHint: &t.Hints.Destructive,
			IdempotentHint: &t.Hints.Idempotent, OpenWorldHint: &t.Hints.OpenWorld,
		},
	}, errors.Join(inputErr, outputErr)
}

// bound returns the server and the context that answer one request.
func (s Server) bound(ctx context.Context) (_ Server, _ context.Context, err error) {
	if s.Bind != nil {
		err = s.Bind(&s)
	}
	return s, WithSimulated(context.WithValue(ctx, clientKey{}, clientName(ctx)), s.Simulated), err
}

func clientName(ctx context.Context) string {
	if request := server.RequestProtocolInfoFromContext(ctx); request != nil && request.ClientInfo != nil {
		return request.ClientInfo.Name
	}
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return session.GetClientInfo().Name
	}
	return ""
}

func (s Server) toolHandler(i int) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		s, ctx, err := s.bound(ctx)
		if err != nil {
			return s.Tools[i].Shape.Refuse(ctx, err).message(), nil
		}
		return s.Tools[i].Call(ctx, request.Params.RawArguments).message(), nil
	}
}

// refuseUnknown returns the refusal of a call to a tool that the server lacks, or else nil.
func (s Server) refuseUnknown(ctx context.Context, name string) *mcp.CallToolResult {
	var names []string
	var shape Shape
	for _, t := range s.Tools {
		if t.Name == name {
			return nil
		}
		names, shape = append(names, t.Name), t.Shape
	}
	code := fault.UnsupportedTool
	if shape == Planner {
		code = fault.Unsupported
	}
	_, ctx, _ = s.bound(ctx) // Only the label is wanted; the missing tool is the error to report.
	result := shape.Refuse(ctx, fault.New(code, "%s has no such tool%s", s.Name, suggestion(name, names)).
		Then("Call one of "+strings.Join(names, ", ")+".")).message()
	result.ResultType = mcp.ResultTypeComplete
	return result
}

func (r Result) message() *mcp.CallToolResult {
	return &mcp.CallToolResult{
		Content:           []mcp.Content{mcp.NewTextContent(string(r.Body))},
		StructuredContent: r.structured(),
		IsError:           r.IsError,
	}
}

func (s Server) resourceHandler(i int) server.ResourceHandlerFunc {
	return func(ctx context.Context, _ mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		s, ctx, err := s.bound(ctx)
		if err != nil {
			return nil, fault.From(err)
		}
		r := s.Resources[i]
		result, err := render(ctx, r.Read())
		if err != nil {
			return nil, err
		}
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: r.URI, MIMEType: "application/json", Text: string(result.Body)}}, nil
	}
}

func (p Prompt) handle(_ context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	argument := strings.TrimSpace(request.Params.Arguments[p.Argument])
	if argument == "" || len(argument) > maxPromptArgument {
		return nil, fault.Invalid(p.Argument, "%s is required, in at most %d bytes", p.Argument, maxPromptArgument)
	}
	if leak.InText(argument) {
		return nil, fault.Invalid(p.Argument, "%s holds a secret; enter secrets only in the ChainWhisper app", p.Argument)
	}
	message := mcp.NewPromptMessage(mcp.RoleUser, mcp.NewTextContent(p.Text(argument)))
	return mcp.NewGetPromptResult(p.Description, []mcp.PromptMessage{message}), nil
}
