package versioned

import (
	"github.com/go-json-experiment/json"
	legacy "github.com/go-json-experiment/json/v1"
)

// JSON is for the records that are many or long. It stores them as encoding/json does, and reads them in one pass in place of two.
var JSON = json.JoinOptions(legacy.DefaultOptionsV1(), legacy.ReportErrorsWithLegacySemantics(false))
