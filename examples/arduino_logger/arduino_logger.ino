// Logs a plant for rbfedge, and lets the host drive it.
// The input u is the PWM on pin 9 (0 to 255), and the output y is the voltage on A0.
//
//     rbfedge record /dev/ttyACM0 -o log.csv --drive u=0:255 --samples 2000

const int INPUT_PIN = 9;
const int OUTPUT_PIN = A0;
const unsigned long PERIOD_MS = 20;
const int REST = 0;
const int PATIENCE = 100;  // samples without a word from the host, after which the input rests

int u = REST;
int samplesUnheard = 0;
unsigned long due = 0;

char line[48];
size_t length = 0;

// Obeys `u:VALUE`, wherever it stands among the line's pairs.
void obey(char *pairs) {
  for (char *pair = strtok(pairs, ", \r"); pair; pair = strtok(NULL, ", \r")) {
    if (strncmp(pair, "u:", 2) != 0) continue;
    char *end;
    const double value = strtod(pair + 2, &end);
    if (end == pair + 2 || *end != '\0' || isnan(value)) continue;
    u = int(constrain(value, 0, 255) + 0.5);
    samplesUnheard = 0;
  }
}

// Never waits, so that the sample period holds. A line that does not fit is dropped whole.
void listen() {
  while (Serial.available()) {
    const char c = Serial.read();
    if (c != '\n') {
      if (length < sizeof line) line[length++] = c;
      continue;
    }
    if (length < sizeof line) {
      line[length] = '\0';
      obey(line);
    }
    length = 0;
  }
}

void setup() {
  Serial.begin(115200);
  Serial.println(F("# rbfedge logger"));
  due = millis();
}

void loop() {
  listen();
  if (long(millis() - due) < 0) return;

  if (samplesUnheard < PATIENCE) samplesUnheard++;
  else u = REST;
  const float y = analogRead(OUTPUT_PIN) * (5.0 / 1023);
  analogWrite(INPUT_PIN, u);

  Serial.print(F("ms:"));
  Serial.print(due);
  Serial.print(F(",u:"));
  Serial.print(u);
  Serial.print(F(",y:"));
  Serial.println(y, 3);
  due += PERIOD_MS;
}
