package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"chainwhisper/internal/testkit"
	"chainwhisper/runtime/tool"
	"chainwhisper/sandbox/agent"
)

var update = flag.Bool("update", false, "write docs/tools.md instead of comparing it")

const referenceHead = `# Tool reference

Generated from the servers' own schemas by ` + "`go test ./e2e -run ToolReference -update`" + `. Results, statuses and codes are in
[the guide for agents](agents.md). An argument in bold is required.
`

func TestToolReferenceMatchesTheSchemas(t *testing.T) {
	t.Parallel()
	a := testkit.NewHome(t).Agent(t, "docs")
	page := referenceHead + describeServer(t, "chainwhisper-mcp", a.Planner) + describeServer(t, "chainwhisper-coti-signer", a.Signer)
	const path = "../docs/tools.md"
	if *update {
		testkit.Check(t, os.WriteFile(path, []byte(page), 0o644))
	}
	committed, err := os.ReadFile(path)
	testkit.Check(t, err)
	if string(committed) != page {
		t.Error("docs/tools.md is out of date; run this test with -update")
	}
}

func describeServer(t *testing.T, name string, server *agent.Server) string {
	tools, err := server.Tools(t.Context())
	testkit.Check(t, err)
	text := "\n## " + name + "\n"
	for _, listed := range tools {
		var schema tool.Schema
		encoded, err := json.Marshal(listed.InputSchema)
		testkit.Check(t, err)
		testkit.Check(t, json.Unmarshal(encoded, &schema))
		text += fmt.Sprintf("\n### %s\n\n%s\n", listed.Name, strings.ReplaceAll(listed.Description, "*", `\*`))
		if len(schema.Properties) > 0 {
			text += "\n| Argument | Type | Meaning |\n|---|---|---|\n" + describeArguments("", schema)
		}
	}
	return text
}

func describeArguments(prefix string, object tool.Schema) (rows string) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		property, label := object.Properties[name], "`"+prefix+name+"`"
		if slices.Contains(object.Required, name) {
			label = "**" + label + "**"
		}
		kind := property.Type
		if property.Items != nil {
			kind, name = "list of "+property.Items.Type+"s", name+"[]"
		}
		if len(property.Enum) > 0 {
			kind = "`" + strings.Join(property.Enum, "`, `") + "`"
		}
		if property.Default != nil {
			kind += fmt.Sprintf(" (default `%v`)", property.Default)
		}
		rows += fmt.Sprintf("| %s | %s | %s |\n", label, kind, strings.ReplaceAll(property.Description, "|", `\|`))
		if property.Items != nil {
			property = *property.Items
		}
		rows += describeArguments(prefix+name+".", property)
	}
	return rows
}
