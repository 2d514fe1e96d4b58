# One target in one frame.

string TRACKING="tracking"
string UNCERTAIN="uncertain"
string LOST="lost"

string id
string class_id
string state
float64 confidence              # 0 to 1
vision_msgs/BoundingBox2D bbox  # While lost, the last estimate.
geometry_msgs/Vector3 velocity  # Of the box's centre, in pixels per second. z is 0.
geometry_msgs/Vector3 bearing   # Unit vector in the camera's optical frame, if has_bearing.
bool has_bearing
float64 lost_for                # Seconds; 0 unless lost.
