/* Runs the step core with no Python, so that other compilers and CPUs can be tested.
 *
 * Standard input holds, for each entry of rbf_fields, a 32-bit number: a size, or a length in
 * items, which for a table is followed by its bytes. Then come the numbers of rows to step and to
 * forecast, all the inputs, and the outputs to step on. The predictions go to standard output.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "double.h"
#include "host.h"

static void *read_items(size_t count, size_t size)
{
    void *items = calloc(count + 1, size);
    if (!items || fread(items, size, count, stdin) != count)
        exit(1);
    return items;
}

static int read_number(void) { return *(int32_t *)read_items(1, sizeof(int32_t)); }

int main(int argc, char **argv)
{
    static rbf_state s;
    const rbf_field *field;
    (void)argv;
    if (argc > 1) { /* say what to send */
        printf("%d\n", RBF_LANES);
        for (field = rbf_fields; field->name; field++)
            printf("%s\n", field->length ? field->length : field->name);
        return 0;
    }
    for (field = rbf_fields; field->name; field++) {
        const int number = read_number();
        if (field->item_size) {
            void *array = field->length ? calloc((size_t)number + RBF_LANES, field->item_size)
                                        : read_items((size_t)number, field->item_size);
            memcpy((char *)&s + field->offset, &array, sizeof array);
        } else {
            memcpy((char *)&s + field->offset, &number, sizeof number);
        }
    }

    const int stepped = read_number(), rows = stepped + read_number();
    const int n_u = s.model.INPUTS, n_y = s.model.OUTPUTS;
    const double *u = read_items((size_t)(rows * n_u), sizeof *u);
    const double *y = read_items((size_t)(stepped * n_y), sizeof *y);
    double *y_hat = calloc((size_t)(rows * n_y), sizeof *y_hat);
    rbf_init(&s);
    for (int t = 0; t < stepped; t++)
        rbf_step(&s, u + t * n_u, y + t * n_y, y_hat + t * n_y);
    rbf_forecast(&s, rows - stepped, u + stepped * n_u, NULL, y_hat + stepped * n_y);
    fwrite(y_hat, sizeof *y_hat, (size_t)(rows * n_y), stdout);
    return 0;
}
