package tui

import (
	"os"
	"strings"

	tea "charm.land/bubbletea/v2"

	"mqttaudit/internal/model"
)

// askExport offers to write the result that is on screen now.
func (m *app) askExport() {
	r := m.result
	m.ask(prompt{label: "Export to", hint: "format by extension", submit: func(path string) tea.Cmd {
		return m.export(r, strings.TrimSpace(path), false)
	}}, r.End.Format("mqttaudit-20060102-150405.json"))
}

func (m *app) export(r *model.Result, path string, replace bool) tea.Cmd {
	if path == "" {
		return nil
	}
	m.notice = span{"Writing " + path + "…", dim}
	return func() tea.Msg {
		m.writing.Lock()
		defer m.writing.Unlock()
		if _, err := os.Lstat(path); err == nil && !replace {
			return doneMsg(func() { m.askReplace(r, path) })
		}
		outcome := span{"Wrote " + path, good}
		if err := m.Export(r, path); err != nil {
			outcome = span{"Export failed: " + err.Error(), bad}
		}
		return doneMsg(func() { m.notice = outcome })
	}
}

func (m *app) askReplace(r *model.Result, path string) {
	m.notice = span{}
	m.ask(prompt{label: "That file exists. Replace it? (y/n)", submit: func(answer string) tea.Cmd {
		answer = strings.ToLower(strings.TrimSpace(answer))
		if answer == "y" || answer == "yes" {
			return m.export(r, path, true)
		}
		m.notice = span{"Kept " + path, dim}
		return nil
	}}, "")
}
