package main

import (
	"os"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/mcp"

	"chainwhisper/internal/testkit/chaintest"
	"chainwhisper/runtime/config"
	"chainwhisper/sandbox/market"
)

const asPlanner = "RUN_AS_PLANNER"

func TestMain(m *testing.M) {
	if os.Getenv(asPlanner) != "" {
		main()
		return
	}
	m.Run()
}

// start runs this program on a sandbox with ten orders, with the given settings beside its state directory.
func start(t *testing.T, settings ...string) (*client.Client, *chaintest.Sandbox) {
	s, home := chaintest.New(t), t.TempDir()
	wallet, directory := s.Trader("us").Address, home+"/state"
	s.Check(market.SeedOrders(s.Chain, 10))
	s.Check(config.WriteSandbox(directory, s.URL))
	s.Check(config.WriteProfile(directory, config.Profile{Wallet: &wallet}))
	settings = append(settings, asPlanner+"=1", "HOME="+home, "USERPROFILE="+home, config.StateDirectoryVariable+"="+directory)
	c, err := client.NewStdioMCPClient(os.Args[0], settings, "--client", "test")
	s.Check(err)
	t.Cleanup(func() { _ = c.Close() })
	_, err = c.Initialize(t.Context(), mcp.InitializeRequest{})
	s.Check(err)
	return c, s
}

func sell(t *testing.T, c *client.Client, s *chaintest.Sandbox) string {
	arguments := map[string]string{"sellAsset": "USDC", "buyAsset": "COTI", "amount": "5000"}
	result, err := c.CallTool(t.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "chainwhisper_prepare_swap", Arguments: arguments}})
	s.Check(err)
	return result.Content[0].(mcp.TextContent).Text
}

func TestServesToolsResourcesAndPrompts(t *testing.T) {
	c, s := start(t)
	if text := sell(t, c, s); !strings.Contains(text, `"status":"ready"`) || len(text) > 2000 {
		t.Error(text)
	}
	for uri, want := range map[string]string{
		"chainwhisper://runtime/coti-mainnet": `"symbol":"p.WISP"`, "chainwhisper://agent/security-boundary": `"walletAndAes"`,
	} {
		result, err := c.ReadResource(t.Context(), mcp.ReadResourceRequest{Params: mcp.ReadResourceParams{URI: uri}})
		s.Check(err)
		if text := result.Contents[0].(mcp.TextResourceContents).Text; !strings.Contains(text, want) {
			t.Errorf("%s: %s", uri, text)
		}
	}
	for name, argument := range map[string]string{"chainwhisper_compare_prices": "pair", "chainwhisper_prepare_order": "request"} {
		result, err := c.GetPrompt(t.Context(), mcp.GetPromptRequest{Params: mcp.GetPromptParams{Name: name, Arguments: map[string]string{argument: "WISP/COTI"}}})
		s.Check(err)
		if text := result.Messages[0].Content.(mcp.TextContent).Text; !strings.Contains(text, "WISP/COTI") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestBadSettingIsReportedByEachCall(t *testing.T) {
	c, s := start(t, "CHAINWHISPER_COTI_RPC_URL=nonsense")
	if text := sell(t, c, s); !strings.Contains(text, `"ok":false`) || !strings.Contains(text, "CHAINWHISPER_COTI_RPC_URL") {
		t.Error(text)
	}
}
