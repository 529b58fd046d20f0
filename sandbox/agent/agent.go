// Package agent is a scripted MCP client. It spawns one of our servers and calls its tools
// over real stdio, as an AI agent's client does, for the demo and the tests.
package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"chainwhisper/runtime/version"
)

// Server is one running MCP server. It is safe for concurrent use.
type Server struct {
	client  *client.Client
	command *exec.Cmd
}

// Spawn starts the command and introduces itself to it by name.
func Spawn(ctx context.Context, command *exec.Cmd, name string) (*Server, error) {
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	s := &Server{client.NewClient(transport.NewIO(out, in, io.NopCloser(nil))), command}
	if err = s.client.Start(ctx); err == nil {
		_, err = s.client.Initialize(ctx, mcp.InitializeRequest{Params: mcp.InitializeParams{
			ProtocolVersion: "2025-11-25", ClientInfo: mcp.Implementation{Name: name, Version: version.Number},
		}})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("starting %s: %w", command.Path, err), s.Close())
	}
	return s, nil
}

// Reply is a tool's result.
type Reply struct {
	// Text is the JSON that the agent reads.
	Text    string
	IsError bool
}

// Call runs the tool chainwhisper_NAME with arguments given as a JSON object.
func (s *Server) Call(ctx context.Context, name, arguments string) (Reply, error) {
	result, err := s.client.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{
		Name: "chainwhisper_" + name, Arguments: json.RawMessage(arguments),
	}})
	if err != nil {
		return Reply{}, fmt.Errorf("calling %s: %w", name, err)
	}
	if len(result.Content) != 1 {
		return Reply{}, fmt.Errorf("%s returned %d content blocks", name, len(result.Content))
	}
	return Reply{mcp.GetTextFromContent(result.Content[0]), result.IsError}, nil
}

// Tools lists the server's tools.
func (s *Server) Tools(ctx context.Context) ([]mcp.Tool, error) {
	result, err := s.client.ListTools(ctx, mcp.ListToolsRequest{})
	if err != nil {
		return nil, err
	}
	return result.Tools, nil
}

// PID returns the server's process id.
func (s *Server) PID() int { return s.command.Process.Pid }

// Close closes the server's stdin and waits for it to exit.
func (s *Server) Close() error { return errors.Join(s.client.Close(), s.command.Wait()) }
