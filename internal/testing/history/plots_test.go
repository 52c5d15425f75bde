package history

import "math/rand/v2"

// firstPlot is the seed from which histories follow the plots, each in turn.
const firstPlot = 1_000_000

// A plot is a run of actions that chance seldom puts in a row. Its settings and choices are still random.
type plot []func(*world, *rand.Rand) string

var plots = []plot{
	// A loss is reported, and then its drop comes back.
	{(*world).land, (*world).land, (*world).replay, (*world).deleteDrop, (*world).loseFile, (*world).replay, (*world).pass, (*world).putBack},
	// The same, with more drops in between.
	{(*world).land, (*world).replay, (*world).deleteDrop, (*world).loseFile, (*world).replay, (*world).land, (*world).land, (*world).replay, (*world).putBack},
	// The table goes back to before a partition whose drop is gone.
	{(*world).land, (*world).replay, (*world).backUp, (*world).land, (*world).replay, (*world).deleteDrop, (*world).restoreTable},
	// Only the table can tell what a rebuild has done, or a publication.
	{(*world).land, (*world).land, (*world).replay, (*world).killRebuild, (*world).deleteDrop, (*world).loseState},
	{(*world).land, (*world).replay, (*world).land, (*world).kill, (*world).deleteDrop, (*world).loseState},
	// The log of rejects goes back in time.
	{(*world).backUp, (*world).land, (*world).land, (*world).land, (*world).replay, (*world).deleteDrop, (*world).restoreTable},
	// It is damaged while drops wait for their clean-up.
	{(*world).land, (*world).land, (*world).land, (*world).pass, (*world).replay, (*world).damageRecords, (*world).pass, (*world).pass},
	// Only the log can tell that it is cut short.
	{(*world).land, (*world).land, (*world).land, (*world).replay, (*world).deleteDrop, (*world).cutLog, (*world).loseState},
}

func (p plot) steps(r *rand.Rand) (steps []step) {
	for _, do := range p {
		steps = append(steps, step{&action{do: do}, r.Uint64()})
	}
	return steps
}
