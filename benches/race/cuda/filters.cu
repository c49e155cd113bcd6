// Twins of the programs that filter or turn an image.

// One pass, along x or along y.
KERNEL gauss_plain(Floats image, Floats weights, float *result, int n, int along_x, int along_y) {
    int x = GLOBAL_X, y = GLOBAL_Y;
    float total = 0;
#pragma unroll
    for (int i = -8; i <= 8; i++) total += weights[i + 8] * AT(image, x + i * along_x, y + i * along_y);
    result[y * n + x] = total;
}

// A block of 256 threads makes 64 x 64 pixels, with both passes in shared memory.
KERNEL gauss_tuned(Floats image, Floats weights, float *result, int n) {
    __shared__ float source[80][81], rows[80][65];
    int left = blockIdx.x * 64, top = blockIdx.y * 64, thread = threadIdx.x;
    float taps[17], run[32];
    for (int i = 0; i < 17; i++) taps[i] = weights[i];
#pragma unroll
    for (int i = thread; i < 6400; i += 256) source[i / 80][i % 80] = AT(image, left + i % 80 - 8, top + i / 80 - 8);
    __syncthreads();
    for (int j = thread; j < 320; j += 256) {
        int y = j % 80, x = j / 80 * 16;
        for (int i = 0; i < 32; i++) run[i] = source[y][x + i];
#pragma unroll
        for (int out = 0; out < 16; out++) {
            float total = 0;
            for (int i = 0; i < 17; i++) total += taps[i] * run[out + i];
            rows[y][x + out] = total;
        }
    }
    __syncthreads();
    int x = thread % 64, y = thread / 64 * 16;
    for (int i = 0; i < 32; i++) run[i] = rows[y + i][x];
#pragma unroll
    for (int out = 0; out < 16; out++) {
        float total = 0;
        for (int i = 0; i < 17; i++) total += taps[i] * run[out + i];
        result[(top + y + out) * n + left + x] = total;
    }
}

KERNEL convolve_plain(Floats image, Floats weights, float *result, int n) {
    int x = GLOBAL_X, y = GLOBAL_Y;
    float total = 0;
    for (int j = 0; j < 7; j++) {
        for (int i = 0; i < 7; i++) total += weights[j * 7 + i] * AT(image, x + i - 3, y + j - 3);
    }
    result[y * n + x] = total;
}

// A thread makes 16 rows, so that each load serves up to 7 of them.
KERNEL convolve_tuned(Floats image, Floats weights, float *result, int n) {
    int x = GLOBAL_X, y = GLOBAL_Y * 16;
    float taps[49], totals[16] = {};
    for (int i = 0; i < 49; i++) taps[i] = weights[i];
#pragma unroll
    for (int j = 0; j < 22; j++) {
#pragma unroll
        for (int i = 0; i < 7; i++) {
            float value = AT(image, x + i - 3, y + j - 3);
#pragma unroll
            for (int out = 0; out < 16; out++) {
                if (j - out >= 0 && j - out < 7) totals[out] += taps[(j - out) * 7 + i] * value;
            }
        }
    }
    for (int out = 0; out < 16; out++) result[(y + out) * n + x] = totals[out];
}

// A block of 256 threads makes 62 x 30 pixels, with both stages in shared memory.
KERNEL harris_tuned(Floats image, float *result, int n) {
    __shared__ float s[34][66], tensor[3][32][64];
    int left = blockIdx.x * 62 - 1, top = blockIdx.y * 30 - 1;
    for (int i = threadIdx.x; i < 34 * 66; i += 256) s[i / 66][i % 66] = AT(image, left + i % 66 - 1, top + i / 66 - 1);
    __syncthreads();
    for (int i = threadIdx.x; i < 2048; i += 256) {
        int x = min(max(left + i % 64, 0), n - 1) - left + 1, y = min(max(top + i / 64, 0), n - 1) - top + 1;
        float dx = (s[y - 1][x + 1] + 2 * s[y][x + 1] + s[y + 1][x + 1] - s[y - 1][x - 1] - 2 * s[y][x - 1] -
                    s[y + 1][x - 1]) / 8;
        float dy = (s[y + 1][x - 1] + 2 * s[y + 1][x] + s[y + 1][x + 1] - s[y - 1][x - 1] - 2 * s[y - 1][x] -
                    s[y - 1][x + 1]) / 8;
        tensor[0][i / 64][i % 64] = dx * dx;
        tensor[1][i / 64][i % 64] = dy * dy;
        tensor[2][i / 64][i % 64] = dx * dy;
    }
    __syncthreads();
    int x = threadIdx.x % 64, first = threadIdx.x / 64 * 8;
    if (x == 0 || x == 63 || left + x >= n) return;
    float sums[3][10];
#pragma unroll
    for (int j = 0; j < 10; j++) {
        for (int c = 0; c < 3; c++) {
            int y = min(first + j, 31);
            sums[c][j] = tensor[c][y][x - 1] + tensor[c][y][x] + tensor[c][y][x + 1];
        }
    }
#pragma unroll
    for (int j = 1; j < 9; j++) {
        float xx = sums[0][j - 1] + sums[0][j] + sums[0][j + 1];
        float yy = sums[1][j - 1] + sums[1][j] + sums[1][j + 1];
        float xy = sums[2][j - 1] + sums[2][j] + sums[2][j + 1];
        if (first + j < 31 && top + first + j < n) {
            result[(top + first + j) * n + left + x] = xx * yy - xy * xy - 0.04f * (xx + yy) * (xx + yy);
        }
    }
}

KERNEL transpose_plain(Floats image, float *result, int n) {
    result[GLOBAL_Y * n + GLOBAL_X] = image[GLOBAL_X * n + GLOBAL_Y];
}

// A block of 32 x 8 threads turns a tile of 32 x 32 in shared memory.
KERNEL transpose_tuned(Floats image, float *result, int n) {
    __shared__ float tile[32][33];
    int left = blockIdx.x * 32, top = blockIdx.y * 32;
    for (int j = 0; j < 32; j += 8) {
        tile[threadIdx.y + j][threadIdx.x] = image[(top + threadIdx.y + j) * n + left + threadIdx.x];
    }
    __syncthreads();
    for (int j = 0; j < 32; j += 8) {
        result[(left + threadIdx.y + j) * n + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
    }
}
