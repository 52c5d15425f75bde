package feed_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/baler/baler/internal/config"
	"github.com/baler/baler/internal/testing/feedtest"
	"github.com/baler/baler/writer"
)

func TestDriftAppendsANewColumn(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"1.csv", "event_id,amount\npublished,1\ncorrected,1\n")
	r.Replay()
	r.Write(startFolder+"2.csv", "event_id,amount\nbuffered,2\n")
	r.Pass()
	r.Write(startFolder+"3.csv", "Shop,event_id,amount\n007,new,3\n008,corrected,3\n")
	r.Write(startFolder+"4.csv", "event_id,amount\nold_style,4\n")
	r.Write(startFolder+"5.csv", "event_id,till,amount\nnewer,9,5\n")
	r.Pass()
	assert.Equal(t, []string{"shop", "till"}, r.Status().Drift.Added)
	assert.Contains(t, r.Log.String(), `level=WARN msg="new columns were added`)
	r.Flush()
	want := []string{
		"amount=1.00 event_id=published", "amount=3.00 event_id=corrected shop=008", "amount=2.00 event_id=buffered",
		"amount=3.00 event_id=new shop=007", "amount=4.00 event_id=old_style", "amount=5.00 event_id=newer till=9",
	}
	assert.ElementsMatch(t, want, valuesOf(r))
	assert.Equal(t, [4]int64{7, 6, 1, 0}, rowAccounts(r.Status().Counts))

	files := r.Files()
	r.LoseState()
	r.Replay()
	assert.Equal(t, files, r.Files(), "the table remembers its columns")
	def, err := writer.Definition(r.Table)
	require.NoError(t, err)
	assert.Equal(t, []string{"event_id", "amount", "shop", "till"}, def.Columns.Names())
}

func TestDriftHeldBackUntilTheColumnHasAType(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount, "input: {on_new_column: reject}", deleteAtOnce)
	r.Write(startFolder+"1.csv", "event_id,amount,items\na,1,02\n")
	r.Write(startFolder+"2.csv", "event_id,amount\nb,2\n")
	r.Replay()
	assert.Equal(t, []string{"1.csv:0 new column"}, openRejects(r))
	assert.Equal(t, []string{"amount=2.00 event_id=b"}, valuesOf(r))

	r.Configure(`columns: [event_id string, "amount decimal(9,2)", items int]`)
	assert.Zero(t, retryRejects(r).Left)
	assert.ElementsMatch(t, []string{"amount=2.00 event_id=b", "amount=1.00 event_id=a items=2"}, valuesOf(r))
	assert.EqualValues(t, 2, r.Status().Drops)
}

func TestDriftOfAMissingColumn(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"1.csv", "event_id\na\n")
	r.Write(startFolder+"2.csv", "amount,dt\n1,2024-03-01\n")
	r.Replay()
	assert.Equal(t, []string{"event_id=a"}, valuesOf(r))
	assert.Regexp(t, `WARN msg="a drop lacks columns.*1.csv.*amount`, r.Log.String())
	assert.Equal(t, 1, r.Status().Drift.Missing)
	assert.Equal(t, []string{"2.csv:0 no key column"}, openRejects(r))
}

func TestDriftWithoutHeaders(t *testing.T) {
	r := feedtest.NewRig(t, idAndAmount)
	r.Write(startFolder+"1.csv", "a,1\nb,2,stray\n")
	r.Replay()
	assert.Equal(t, []string{"1.csv:2 too many fields"}, openRejects(r))
	r.Write(startFolder+"2.csv", "c,3,x\nd,4,y\n")
	r.Write(startFolder+"3.csv", "e,5\n")
	r.Replay()
	assert.ElementsMatch(t, []string{
		"amount=1.00 event_id=a", "amount=3.00 column_3=x event_id=c", "amount=4.00 column_3=y event_id=d", "amount=5.00 event_id=e",
	}, valuesOf(r))
	assert.Zero(t, retryRejects(r).Left, "the table has room for it now")
}

func TestChangesOfMeaningAreRefused(t *testing.T) {
	for change, was := range map[string]string{
		"columns: [event_id string, amount double, at timestamp]": "amount is decimal(9,2) in the table",
		"dedup: {key: [event_id, amount]}":                        "written with event_id",
		"partition_by: [dt]":                                      "written with [dt, hour]",
		"partition_from: at":                                      "written with path",
	} {
		r := feedtest.NewRig(t, `columns: [event_id string, "amount decimal(9,2)", at timestamp]`)
		r.Write(startFolder+"1.csv", "a,1,2024-03-01\n")
		r.Replay()
		files := r.Files()
		r.Write(startFolder+"2.csv", "b,1,2024-03-01\n")
		r.Configure(change)
		err := r.Feed().Pass(t.Context())
		require.ErrorAs(t, err, new(*config.Error), change)
		assert.ErrorContains(t, err, was)
		assert.ErrorContains(t, err, "give the feed a new table")
		assert.Equal(t, files, r.Files())
	}
}
