// Sends two analog pins as binary frames, a thousand times a second.
//
//     rbfedge record /dev/ttyACM0 --baud 500000 --columns u,y -o log.csv

#include "rbf_frame.h"

const unsigned long PERIOD_US = 1000;

uint16_t counter = 0;
unsigned long due = 0;

void setup() {
  Serial.begin(500000);
  Serial.write(uint8_t(0));  // parts the first frame from any boot text
  due = micros();
}

void loop() {
  if (long(micros() - due) < 0) return;
  due += PERIOD_US;

  const float values[] = {float(analogRead(A0)), float(analogRead(A1))};
  uint8_t frame[RBF_FRAME_SIZE(2)];
  Serial.write(frame, rbf_frame_pack(frame, counter++, values, 2));
}
