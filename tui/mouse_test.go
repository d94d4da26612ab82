package tui

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"
)

// clickOn clicks where some text first shows.
func (d driver) clickOn(t *testing.T, words string) driver {
	t.Helper()
	before, _, found := strings.Cut(d.text(), words)
	require.True(t, found, words)
	x := ansi.StringWidth(before[strings.LastIndexByte(before, '\n')+1:])
	d.send(tea.MouseClickMsg{X: x, Y: strings.Count(before, "\n"), Button: tea.MouseLeft})
	return d
}

func (d driver) roll(button tea.MouseButton) driver {
	d.send(tea.MouseWheelMsg{Button: button})
	return d
}

func TestClicksPickTabsAndRows(t *testing.T) {
	for _, size := range [][2]int{{80, 24}, {200, 50}} {
		r := crowd(100)
		r.Broker.Offline = "a line more in the header"
		d := drive(Options{}, size[0], size[1], r).clickOn(t, "Subscriptions").keys("s G")
		require.Contains(t, d.clickOn(t, "client-000097").chosen(), "client-000097")
		require.Contains(t, d.clickOn(t, "FILTER").clickOn(t, "Approval").chosen(), "client-000097", "outside the rows")
		require.Contains(t, d.keys("enter").clickOn(t, "6 Flow").text(), "PUBLISHERS")
	}
}

func TestTheWheelScrolls(t *testing.T) {
	d := drive(Options{}, 80, 24, crowd(100)).keys("2 s").roll(tea.MouseWheelDown)
	require.Contains(t, d.chosen(), "client-000003")
	require.NotContains(t, d.text(), "client-000002")
	require.Contains(t, d.roll(tea.MouseWheelUp).roll(tea.MouseWheelUp).chosen(), "client-000000")
	require.Contains(t, d.keys("?").roll(tea.MouseWheelDown).text(), "lines 4-")
	require.Contains(t, d.keys("5").roll(tea.MouseWheelDown).text(), "lines 4-")
	require.Contains(t, drive(Options{}, 80, 24, plant()).roll(tea.MouseWheelDown).chosen(), "historian-1", "a short list skips no row")
}

func TestAPromptHoldsTheSelection(t *testing.T) {
	d := drive(Options{}, 80, 24, plant()).keys("/")
	require.Contains(t, d.clickOn(t, "historian-1").roll(tea.MouseWheelDown).chosen(), "dash-7")
}

func TestTheMouseCanBeLeftToTheTerminal(t *testing.T) {
	d := drive(Options{}, 80, 24, plant())
	require.Equal(t, tea.MouseModeNone, d.keys("m").View().MouseMode)
	require.Equal(t, tea.MouseModeCellMotion, d.keys("m").View().MouseMode)
}
