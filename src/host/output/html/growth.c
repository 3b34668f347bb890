// The table of `census growth`, and each row's fitted curve.
#include <math.h>

#include "html/packed_table.h"
#include "html/parts.h"

enum { MAX_ROWS = 1000, CURVE_STEPS = 24 };

static double size_at(const FitPoints *points, double fraction, bool by_ratio) {
  double first = points->items[0].size, last = points->items[points->count - 1].size;
  return by_ratio ? first * pow(last / first, fraction) : first + (last - first) * fraction;
}

// Its sizes step evenly and also by ratio, so that it is smooth on either kind of axis. They are in no order.
static json_t *curve_value(const GrowthCurve *curve) {
  json_t *points = json_array();
  for (int step = 0; step <= 2 * CURVE_STEPS; step++) {
    double size = size_at(&curve->points, step / (2.0 * CURVE_STEPS), step % 2), cost = fit_predict(&curve->fit, size);
    if (isfinite(cost)) value_push(points, json_pack("[f, f]", size, cost));
  }
  return points;
}

void parts_add_growth(HtmlPage *page) {
  const Growth *growth = page->options->growth;
  if (!growth) {
    page_add_part(page, json_pack("{s:o}", "trouble", value_text(page->options->growth_trouble)), "growth");
    return;
  }
  Map subjects = subjects_of_costs(&growth->costs);
  json_t *curves = json_array();
  for (size_t i = 0; i < growth->functions.count && i < MAX_ROWS; i++)
    value_push(curves, curve_value(&growth->functions.items[i]));
  page_add_part(page,
                json_pack("{s:o, s:o, s:s}", "table", packed_table(page, &growth->table, &subjects, MAX_ROWS), "curves",
                          curves, "metric", cost_key(growth->names.items[0])),
                "growth");
  map_free(&subjects);
}
